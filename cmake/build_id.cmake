# A script: writes OUTPUT, a source file that holds the linker's digest of LIBRARY.

# Sets `word` to the little-endian 32 bits at OFFSET.
function(read_word offset)
  file(READ ${LIBRARY} bytes OFFSET ${offset} LIMIT 4 HEX)
  string(REGEX REPLACE "(..)(..)(..)(..)" "0x\\4\\3\\2\\1" digits ${bytes})
  math(EXPR word ${digits})
  set(word ${word} PARENT_SCOPE)
endfunction()

if(LIBRARY MATCHES "\\.dylib$")
  # After Mach-O's header come commands, each with its kind and its size. LC_UUID's kind is 27.
  read_word(16)
  set(command_count ${word})
  set(at 32)
  foreach(command RANGE 1 ${command_count})
    read_word(${at})
    if(word EQUAL 27)
      math(EXPR uuid_at "${at} + 8")
      file(READ ${LIBRARY} id OFFSET ${uuid_at} LIMIT 16 HEX)
    endif()
    math(EXPR size_at "${at} + 4")
    read_word(${size_at})
    math(EXPR at "${at} + ${word}")
  endforeach()
else()
  execute_process(COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C ${READELF} -n ${LIBRARY}
    OUTPUT_VARIABLE notes COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "Build ID: ([0-9a-f]+)" found "${notes}")
  set(id ${CMAKE_MATCH_1})
endif()
file(WRITE ${OUTPUT} "extern const char* const linked_build_id = \"${id}\";\n")
