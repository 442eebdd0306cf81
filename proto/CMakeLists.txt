file(GLOB schemas CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} wire/*.proto heddle/*.proto)
set(output ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${output})

foreach(schema IN LISTS schemas)
  string(REGEX REPLACE "proto$" "pb" stem ${output}/${schema})
  add_custom_command(
    OUTPUT ${stem}.cc ${stem}.h
    COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out ${output} ${schema}
    DEPENDS ${PROJECT_SOURCE_DIR}/${schema})
  list(APPEND generated ${stem}.cc)
endforeach()

add_custom_target(heddle_generated DEPENDS ${generated})
add_library(heddle_proto STATIC ${generated})
add_dependencies(heddle_proto heddle_generated)
target_include_directories(heddle_proto SYSTEM PUBLIC ${output})
target_link_libraries(heddle_proto PUBLIC protobuf::libprotobuf-lite)
