sprat_setting(SPRAT_CUDA_ARCHS ""
  "Such as '80 90'. By default those of the cards that are present, or else 90")

find_package(CUDAToolkit 12.3 QUIET)
if(NOT CUDAToolkit_NVCC_EXECUTABLE OR NOT CUDAToolkit_FOUND)
  return()
endif()

set(cuda_archs "${SPRAT_CUDA_ARCHS}")
if(NOT cuda_archs)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
    OUTPUT_VARIABLE cuda_archs RESULT_VARIABLE no_card ERROR_QUIET)
  if(no_card)
    set(cuda_archs 90)
  endif()
endif()
string(REPLACE . "" cuda_archs "${cuda_archs}")
string(REGEX MATCHALL "[0-9]+" cuda_archs "${cuda_archs}")
list(FILTER cuda_archs EXCLUDE REGEX "^([1-6][0-9]|7[0-4])$")
if(NOT cuda_archs)
  message(WARNING "The CUDA back end needs a card of compute capability 7.5, so it is not built")
  return()
endif()
list(REMOVE_DUPLICATES cuda_archs)
list(SORT cuda_archs COMPARE NATURAL)

set(nvcc ${CMAKE_CXX_COMPILER_LAUNCHER} ${CUDAToolkit_NVCC_EXECUTABLE} -x cu -O2
  --expt-relaxed-constexpr -Xcompiler=-fPIC -Xptxas=-v -Xfatbin=-compress-all)
foreach(arch IN LISTS cuda_archs)
  set(newest ${arch})
  string(REGEX REPLACE "^90$" 90a arch ${arch})  # for its own matrix instructions
  list(APPEND nvcc -gencode=arch=compute_${arch},code=sm_${arch})
endforeach()
# The driver compiles this for later cards.
list(APPEND nvcc -gencode=arch=compute_${newest},code=compute_${newest})

sprat_device_objects(cuda COMMAND ${nvcc} SOURCES ${gpu_kernels} ${gpu_folder}/drivers/probe.cpp)
sprat_backend(cuda ${objects} ${gpu_folder}/drivers/cuda.cpp)
target_link_libraries(backend_cuda PRIVATE CUDA::cudart_static)
