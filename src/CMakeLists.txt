find_package(absl REQUIRED)
find_package(Threads REQUIRED)
find_path(J2K_HIGHWAY_INCLUDE hwy/highway.h REQUIRED)  # 1.0.3 or newer; only its headers are used.

# The library's objects, which the tests also link directly.
file(GLOB sources CONFIGURE_DEPENDS
     api/*.cc base/*.cc batch/*.cc boxes/*.cc codestream/*.cc cpu/*.cc cpu/simd/*.cc decode/*.cc encode/*.cc
     pixels/*.cc runtime/*.cc transcode/*.cc wave/*.cc)
add_library(j2k_objects OBJECT ${sources})
target_include_directories(j2k_objects PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(j2k_objects SYSTEM PRIVATE ${J2K_HIGHWAY_INCLUDE})
target_compile_definitions(j2k_objects PRIVATE J2K_VERSION="${PROJECT_VERSION}"
                           PUBLIC J2K_HAVE_CUDA=$<BOOL:${J2K_HAVE_CUDA}>)
target_link_libraries(j2k_objects PUBLIC absl::strings absl::cleanup absl::inlined_vector absl::function_ref Threads::Threads
                                         ${CMAKE_DL_LIBS})

# Highway makes this file include itself, once for each instruction set.
set_source_files_properties(cpu/simd/kernels.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(J2K_SANITIZE MATCHES address)
  # These checks would put every vector in memory, and take most of the file's compile time.
  set_source_files_properties(cpu/simd/kernels.cc PROPERTIES COMPILE_OPTIONS
                              "-fno-sanitize-address-use-after-scope;-fno-sanitize=null,object-size,pointer-overflow")
endif()

if(J2K_HAVE_CUDA)
  file(GLOB gpu_sources CONFIGURE_DEPENDS gpu/*.cc)
  j2k_add_fatbins(fatbins fatbin_targets)
  target_sources(j2k_objects PRIVATE ${gpu_sources} ${fatbins})
  target_include_directories(j2k_objects SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
  set_source_files_properties(gpu/fatbins.cc PROPERTIES OBJECT_DEPENDS "${fatbins}"
                              COMPILE_DEFINITIONS
                              "J2K_FATBIN_DIR=\"${CMAKE_CURRENT_BINARY_DIR}\";J2K_FATBIN_TARGETS=\"${fatbin_targets}\"")
endif()

add_library(j2k SHARED)
add_library(j2k::j2k ALIAS j2k)
target_link_libraries(j2k PRIVATE j2k_objects)
target_include_directories(j2k PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_options(j2k PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_compile_features(j2k PUBLIC cxx_std_20)
set_target_properties(j2k PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

add_subdirectory(formats)
