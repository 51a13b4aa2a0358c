# The extension module j2k._core. `pip install .` builds this, and puts the libraries in the package beside it.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(j2k_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS src/module.cc)
get_directory_property(nanobind_targets BUILDSYSTEM_TARGETS)
list(FILTER nanobind_targets INCLUDE REGEX ^nanobind)
set_property(TARGET ${nanobind_targets} APPEND PROPERTY COMPILE_OPTIONS -w)
target_include_directories(j2k_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(j2k_python PRIVATE j2k::j2k j2k::formats)
set_target_properties(j2k_python PROPERTIES OUTPUT_NAME _core INSTALL_RPATH $ORIGIN)

if(SKBUILD)
  # A wheel holds no links. Names of their own also keep these copies apart from installed ones in the same process.
  set_target_properties(j2k PROPERTIES OUTPUT_NAME j2k-python)
  set_target_properties(j2k_formats PROPERTIES OUTPUT_NAME j2k-formats-python)
  set_property(TARGET j2k j2k_formats PROPERTY VERSION)
  set_property(TARGET j2k j2k_formats PROPERTY SOVERSION)
  install(TARGETS j2k_python j2k j2k_formats LIBRARY DESTINATION j2k)
  if(J2K_WHOLE_WHEEL)
    set_target_properties(j2k-cli PROPERTIES INSTALL_RPATH $ORIGIN)
    install(TARGETS j2k-cli RUNTIME DESTINATION j2k)
    install(PROGRAMS ${PROJECT_SOURCE_DIR}/tools/wheel/start_cli.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME j2k-cli)
  endif()
endif()
