# What `cmake --install` puts in place, and the packages that CPack makes of it. The tree can be moved as a whole.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS j2k EXPORT j2k INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(TARGET j2k_formats)
  install(TARGETS j2k_formats EXPORT j2k)
endif()
install(DIRECTORY include/j2k TYPE INCLUDE)
install(FILES LICENSE TYPE DOC RENAME copyright)

# The libraries' dependencies are all private, so the exported targets are the whole CMake package.
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/j2k)
install(EXPORT j2k NAMESPACE j2k:: FILE j2k-targets.cmake DESTINATION ${package_dir})
file(CONFIGURE OUTPUT j2k-config.cmake CONTENT [[include("${CMAKE_CURRENT_LIST_DIR}/j2k-targets.cmake")]] @ONLY)
write_basic_package_version_file(j2k-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/j2k-config.cmake ${PROJECT_BINARY_DIR}/j2k-config-version.cmake
        DESTINATION ${package_dir})

file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/j2k.pc.in j2k.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/j2k.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
if(TARGET j2k_formats)
  configure_file(cmake/j2k-formats.pc.in j2k-formats.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/j2k-formats.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()

if(TARGET j2k-cli)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(j2k-cli PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
  install(TARGETS j2k-cli)

  set(manual ${PROJECT_BINARY_DIR}/j2k-cli.1)
  set(make_manual ${PROJECT_SOURCE_DIR}/tools/cli/make-manual)
  add_custom_command(OUTPUT ${manual} COMMAND ${make_manual} $<TARGET_FILE:j2k-cli> ${manual}
                     DEPENDS j2k-cli ${make_manual} VERBATIM)
  add_custom_target(j2k-manual ALL DEPENDS ${manual})
  install(FILES ${manual} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES tools/cli/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
          RENAME j2k-cli)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_PACKAGE_CONTACT "The j2k developers" CACHE STRING "The packages' maintainer")
  set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
  set(CPACK_PACKAGE_FILE_NAME j2k-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Libraries for C++ and C, their headers, and j2k-cli. Runs without a GPU too.")
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_SECTION graphics)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  include(CPack)
endif()
