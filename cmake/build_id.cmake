# A script: writes OUTPUT, a source file that holds the linker's digest of LIBRARY.
execute_process(COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C ${READELF} -n ${LIBRARY}
  OUTPUT_VARIABLE notes COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "Build ID: ([0-9a-f]+)" found "${notes}")
file(WRITE ${OUTPUT} "extern const char* const linked_build_id = \"${CMAKE_MATCH_1}\";\n")
