# Build glue for users of the library, the manual, shell completion, and CPack's packages.
include(CMakePackageConfigHelpers)
configure_file(cmake/fluoro.pc.in lib/pkgconfig/fluoro.pc @ONLY)
write_basic_package_version_file(lib/cmake/Fluoro/FluoroConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion)
configure_file(cmake/fluoro-api.pc.in lib/pkgconfig/fluoro-api.pc @ONLY)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/pkgconfig DESTINATION lib)
install(FILES cmake/FluoroConfig.cmake ${PROJECT_BINARY_DIR}/lib/cmake/Fluoro/FluoroConfigVersion.cmake
  DESTINATION lib/cmake/Fluoro)
install(DIRECTORY include/ DESTINATION include OPTIONAL)
install(DIRECTORY docs/man/ DESTINATION share/man/man1)
configure_file(completions/fluoro.bash share/bash-completion/completions/fluoro COPYONLY)
configure_file(completions/_fluoro share/zsh/site-functions/_fluoro COPYONLY)
# Under /usr, Debian's zsh looks only here.
configure_file(completions/_fluoro share/zsh/vendor-completions/_fluoro COPYONLY)
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/ DESTINATION share)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_NAME fluoro)
set(CPACK_PACKAGE_CONTACT "The Fluoro project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "clang (>= 1:14), libdebuginfod1")
include(CPack)
