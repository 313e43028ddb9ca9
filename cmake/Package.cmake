# What `cmake --install` and `cpack` ship: both programs, the CMake package, the manual and shell completion. Nothing in
# it names the prefix, so the tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# An LLVM outside the system's folders is still found.
set_target_properties(tune PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS tune tune-worker)

# The build folder is a package too: -DTensorTune_DIR=build.
set(tune_from_package tune)
configure_file(cmake/TensorTuneConfig.cmake.in TensorTuneConfig.cmake @ONLY)
configure_file(cmake/TensorTuneKernels.cmake TensorTuneKernels.cmake COPYONLY)
write_basic_package_version_file(TensorTuneConfigVersion.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)

set(package_folder "${CMAKE_INSTALL_DATADIR}/cmake/TensorTune")
file(RELATIVE_PATH tune_from_package "${CMAKE_INSTALL_FULL_DATADIR}/cmake/TensorTune" "${CMAKE_INSTALL_FULL_BINDIR}/tune")
configure_file(cmake/TensorTuneConfig.cmake.in package/TensorTuneConfig.cmake @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/package/TensorTuneConfig.cmake" "${PROJECT_BINARY_DIR}/TensorTuneConfigVersion.cmake"
              cmake/TensorTuneKernels.cmake DESTINATION "${package_folder}")
install(DIRECTORY docs/ DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/tensortune")

# tune writes these from its own table of flags.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  add_custom_command(OUTPUT package/tune.1 package/tune.bash DEPENDS tune
                     COMMAND tune help --man > package/tune.1
                     COMMAND tune help --completion > package/tune.bash
                     COMMENT "Writing the manual page and shell completion")
  add_custom_target(manual ALL DEPENDS package/tune.1 package/tune.bash)
  install(FILES "${PROJECT_BINARY_DIR}/package/tune.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
  install(FILES "${PROJECT_BINARY_DIR}/package/tune.bash" RENAME tune
          DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME tensortune)
set(CPACK_PACKAGE_CONTACT "The TensorTune project")
set(CPACK_PACKAGE_DESCRIPTION
    "Finds the fastest schedule for a tensor expression on a CPU, and exports\nthe kernels as a C library that needs nothing of the tuner.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, gcc | c-compiler")
include(CPack)
