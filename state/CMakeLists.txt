heddle_library(heddle_state FOLDERS . LINKS heddle_common RocksDB::rocksdb-shared ${ZOOKEEPER_LIBRARY})
