heddle_library(heddle_nm
  FOLDERS . containers isolation localizer logs services
  LINKS heddle_common LibArchive::LibArchive ${RE2_LIBRARY})

add_executable(heddle-nm main.cc)
target_link_libraries(heddle-nm PRIVATE heddle_nm)

# There is one for each container, so it is built from the little that it needs.
add_executable(heddle-keeper isolation/keeper_main.cc isolation/process_tree.cc)
target_include_directories(heddle-keeper PRIVATE ${PROJECT_SOURCE_DIR})
target_link_options(heddle-keeper PRIVATE -static-libstdc++ -static-libgcc)
add_dependencies(heddle-nm heddle-keeper)
