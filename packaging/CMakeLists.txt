include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# The programs find one another in their own folder.
install(TARGETS heddle heddle-rm heddle-nm heddle-router heddle-tool heddle-master heddle-task
                heddle-ssh heddle-keeper heddle-files)
install(FILES heddle.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME heddle)
install(FILES heddle.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions RENAME _heddle)
install(DIRECTORY ../docs ../examples DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/heddle PATTERN __pycache__ EXCLUDE)
install(FILES ../README.md ../LICENSE ../client/example/example_main.cc DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/heddle)

# The client library.
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Heddle)
install(TARGETS heddle_client heddle_common heddle_proto DESTINATION ${CMAKE_INSTALL_LIBDIR}/heddle)
install(DIRECTORY ../client ../common ${PROJECT_BINARY_DIR}/generated/proto DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/heddle
        FILES_MATCHING PATTERN *.h PATTERN cli EXCLUDE PATTERN example EXCLUDE PATTERN task EXCLUDE)
configure_package_config_file(HeddleConfig.cmake.in HeddleConfig.cmake INSTALL_DESTINATION ${package_dir}
                              PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/HeddleConfig.cmake DESTINATION ${package_dir})
