# The lab: a program that `sprat lab` finds beside the library. Nothing else depends on lab/.

foreach(folder core core/drawing experiments kit web)
  file(GLOB sources CONFIGURE_DEPENDS lab/${folder}/*.cpp)
  cmake_path(GET folder FILENAME folder)
  add_library(lab_${folder} OBJECT ${sources})
  set_target_properties(lab_${folder} PROPERTIES ${unity} UNITY_BUILD_BATCH_SIZE 12)
  target_include_directories(lab_${folder} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(lab_${folder} PUBLIC sprat sprat_options)
  target_compile_options(lab_${folder} PRIVATE -O1)
endforeach()
target_link_libraries(lab_kit PRIVATE deps::beast deps::sndfile_headers)
set_source_files_properties(lab/kit/local_server.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS "${asio_options}")
set_source_files_properties(lab/core/events.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(lab_kit PUBLIC deps::minizip deps::zlib)
sprat_embed_page(lab_web lab/web/page lab_files.inc)

add_executable(sprat_lab lab/main.cpp)
target_link_libraries(sprat_lab PRIVATE
  lab_core lab_drawing lab_experiments lab_kit lab_web cli_parsing)
target_compile_options(sprat_lab PRIVATE -O1)
set_target_properties(sprat_lab PROPERTIES OUTPUT_NAME sprat-lab
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH ${sprat_origin})
