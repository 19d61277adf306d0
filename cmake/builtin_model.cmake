# The library looks for the model `builtin` beside itself. scripts/train-builtin makes these files.
file(GLOB builtin_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/builtin/*)
foreach(path IN LISTS builtin_files)
  cmake_path(GET path FILENAME name)
  configure_file(${path} sprat-builtin/${name} COPYONLY)
endforeach()
