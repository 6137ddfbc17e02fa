# The pkg-config and CMake files find everything from their own place, so an installed tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS joulemark joulemark_shared joulemark_static)
install(FILES include/joulemark.h TYPE INCLUDE)
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(package_dir ${PROJECT_BINARY_DIR}/package)
file(RELATIVE_PATH pc_to_lib ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/joulemark.pc.in ${package_dir}/joulemark.pc @ONLY)
install(FILES ${package_dir}/joulemark.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(config_destination ${CMAKE_INSTALL_LIBDIR}/cmake/joulemark)
configure_package_config_file(cmake/joulemark-config.cmake.in ${package_dir}/joulemark-config.cmake
  INSTALL_DESTINATION ${config_destination} PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(${package_dir}/joulemark-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${package_dir}/joulemark-config.cmake ${package_dir}/joulemark-config-version.cmake
  DESTINATION ${config_destination})
