heddle_library(heddle_web FOLDERS . LINKS heddle_state)

# Each file becomes a name and a raw string, for pages.cc.
file(GLOB files CONFIGURE_DEPENDS static/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
set(entries "")
foreach(file IN LISTS files)
  file(READ ${file} content)
  cmake_path(GET file FILENAME name)
  string(APPEND entries "{\"${name}\", R\"heddle(${content})heddle\"},\n")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/web_files.inc CONTENT "@entries@" @ONLY)
