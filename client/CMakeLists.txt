heddle_library(heddle_client FOLDERS . master LINKS heddle_common)
heddle_library(heddle_cli FOLDERS cli LINKS heddle_client)

add_executable(heddle cli/main.cc)
target_link_libraries(heddle PRIVATE heddle_cli CLI11::CLI11)
# Optimising CLI11 takes half a minute, and saves microseconds.
set_source_files_properties(cli/main.cc PROPERTIES COMPILE_OPTIONS -O0)

add_executable(heddle-master master/master_main.cc)
target_link_libraries(heddle-master PRIVATE heddle_client)

add_executable(heddle-example example/example_main.cc)
target_link_libraries(heddle-example PRIVATE heddle_client)
