# Finds the CUDA toolkit, and sets J2K_HAVE_CUDA. Nothing links against it: nvcc makes fatbins, which the library
# embeds and hands to the driver.
set(J2K_HAVE_CUDA OFF)
if(J2K_CUDA)
  find_package(CUDAToolkit 12 QUIET)
endif()
if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE)
  set(J2K_HAVE_CUDA ON)
  message(STATUS "j2k: CUDA ${CUDAToolkit_VERSION}, for architectures ${J2K_CUDA_ARCHITECTURES}")
elseif(J2K_CUDA AND J2K_WHOLE_WHEEL)
  message(FATAL_ERROR "j2k: found no CUDA toolkit of version 12 or later. For a wheel that cannot use a GPU, give "
                      "CMAKE_ARGS=-DJ2K_CUDA=OFF.")
elseif(J2K_CUDA)
  message(WARNING "j2k: found no CUDA toolkit of version 12 or later, so this build cannot use a GPU. "
                  "Give -DJ2K_CUDA=OFF if that is what you want.")
else()
  message(STATUS "j2k: J2K_CUDA is off; building the CPU executor alone")
endif()

# One fatbin each, named after the file.
set(J2K_KERNEL_SOURCES
    ${PROJECT_SOURCE_DIR}/cuda/classic/classic.cu
    ${PROJECT_SOURCE_DIR}/cuda/classic/classic_encode.cu
    ${PROJECT_SOURCE_DIR}/cuda/ht/ht.cu
    ${PROJECT_SOURCE_DIR}/cuda/ht/ht_encode.cu
    ${PROJECT_SOURCE_DIR}/cuda/packets/files.cu
    ${PROJECT_SOURCE_DIR}/cuda/packets/tiles.cu
    ${PROJECT_SOURCE_DIR}/cuda/wavelet/analysis.cu
    ${PROJECT_SOURCE_DIR}/cuda/wavelet/synthesis.cu
    ${PROJECT_SOURCE_DIR}/cuda/store/convert.cu
    ${PROJECT_SOURCE_DIR}/cuda/store/store.cu)

# Adds the commands that build the fatbins, and the text for NVRTC, in the current binary folder. `result` lists them,
# and `description` says in words what they are for.
function(j2k_add_fatbins result description)
  execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-code OUTPUT_VARIABLE known)
  set(targets "")
  set(names "")
  foreach(architecture IN LISTS J2K_CUDA_ARCHITECTURES)
    if(NOT known MATCHES "sm_${architecture}\n")
      message(STATUS "j2k: this nvcc has no sm_${architecture}; such cards will run the PTX")
      continue()
    endif()
    if(NOT targets)
      list(APPEND targets -gencode=arch=compute_${architecture},code=compute_${architecture})
    endif()
    list(APPEND targets -gencode=arch=compute_${architecture},code=sm_${architecture})
    list(APPEND names sm_${architecture})
  endforeach()
  if(NOT targets)
    message(FATAL_ERROR "j2k: nvcc knows none of J2K_CUDA_ARCHITECTURES (${J2K_CUDA_ARCHITECTURES})")
  endif()

  list(JOIN names ", " names)
  set(${description} "CUDA ${CUDAToolkit_VERSION_MAJOR}.${CUDAToolkit_VERSION_MINOR} for ${names}" PARENT_SCOPE)

  set(fatbins "")
  foreach(source IN LISTS J2K_KERNEL_SOURCES)
    get_filename_component(name ${source} NAME_WE)
    set(fatbin ${CMAKE_CURRENT_BINARY_DIR}/${name}.fatbin)
    add_custom_command(
      OUTPUT ${fatbin}
      COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --fatbin -std=c++20 -O3 --fmad=false --expt-relaxed-constexpr -lineinfo
              ${targets} "$<$<BOOL:${J2K_WERROR}>:--Werror=all-warnings>" -I${PROJECT_SOURCE_DIR}
              -MD -MF ${fatbin}.d -o ${fatbin} ${source}
      DEPENDS ${source}
      DEPFILE ${fatbin}.d
      COMMENT "Building the ${name} kernels"
      COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND fatbins ${fatbin})
  endforeach()

  set(text ${CMAKE_CURRENT_BINARY_DIR}/convert.txt)
  add_custom_command(
    OUTPUT ${text}
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DHEADERS=cuda/store/prelude.cuh,cuda/store/convert.cuh
            -DOUT=${text} -P ${PROJECT_SOURCE_DIR}/cmake/JoinHeaders.cmake
    DEPENDS ${PROJECT_SOURCE_DIR}/cmake/JoinHeaders.cmake
    DEPFILE ${text}.d
    COMMENT "Joining the sources for NVRTC"
    VERBATIM)
  set(${result} ${fatbins} ${text} PARENT_SCOPE)
endfunction()
