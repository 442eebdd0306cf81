heddle_library(heddle_load FOLDERS . LINKS heddle_common)

add_executable(heddle-load main.cc)
target_link_libraries(heddle-load PRIVATE heddle_load)
