# The CPU kernels are one source, compiled once for each instruction set into a namespace of its
# own. Nothing else is compiled with these flags, so the library runs on any CPU of its family.

cmake_path(SET kernel_folder NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../src/sprat/backends/cpu/kernels)

# Defines the object library kernels_NAME. A VNNI build, which on Arm means one with the dot
# product, differs only in its integer kernels.
function(sprat_kernels name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "VNNI" "LANES" "FLAGS")
  add_library(kernels_${name} OBJECT ${kernel_folder}/integers.cpp)
  if(NOT arg_VNNI)
    target_sources(kernels_${name} PRIVATE ${kernel_folder}/floats.cpp ${kernel_folder}/images.cpp)
  endif()
  target_compile_definitions(kernels_${name} PRIVATE
    SPRAT_ISA=${name} SPRAT_LANES=${arg_LANES} SPRAT_VNNI=$<BOOL:${arg_VNNI}>)
  target_compile_options(kernels_${name} PRIVATE ${arg_FLAGS})
  if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
    # Unrolled and instrumented, each build would take many minutes to compile.
    target_compile_options(kernels_${name} PRIVATE -O0)
  endif()
  if(CMAKE_CXX_FLAGS MATCHES fuzzer)  # they parse nothing, so their coverage only costs time
    target_compile_options(kernels_${name} PRIVATE -fno-sanitize=fuzzer-no-link)
  endif()
  target_link_libraries(kernels_${name} PRIVATE sprat_options)
endfunction()

set(avx2_flags -mavx2 -mfma -mf16c)
set(avx512_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl)

set(kernel_builds portable)
sprat_kernels(portable LANES 4)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND kernel_builds avx2 avx2_vnni avx512 avx512_vnni)
  sprat_kernels(avx2 LANES 8 FLAGS ${avx2_flags})
  sprat_kernels(avx2_vnni LANES 8 VNNI FLAGS ${avx2_flags} -mavxvnni)
  sprat_kernels(avx512 LANES 16 FLAGS ${avx512_flags})
  sprat_kernels(avx512_vnni LANES 16 VNNI FLAGS ${avx512_flags} -mavx512vnni)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(APPEND kernel_builds neon neon_dot)
  sprat_kernels(neon LANES 4 FLAGS -DSPRAT_NEON)
  sprat_kernels(neon_dot LANES 4 VNNI FLAGS -DSPRAT_NEON -march=armv8.2-a+dotprod)
endif()

foreach(name IN LISTS kernel_builds)
  target_sources(sprat PRIVATE $<TARGET_OBJECTS:kernels_${name}>)
endforeach()
