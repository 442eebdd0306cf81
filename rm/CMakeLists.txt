heddle_library(heddle_rm FOLDERS . admin apps nodes scheduler services LINKS heddle_state)

add_executable(heddle-rm main.cc)
target_link_libraries(heddle-rm PRIVATE heddle_rm)
