# What differs between building for Linux and for macOS.

if(APPLE)
  set(sprat_origin @loader_path)  # in a search path, the folder of the file that has it
  set(sprat_other_system linux)
  find_program(BREW brew NO_CMAKE_FIND_ROOT_PATH)
  if(BREW AND NOT CMAKE_CROSSCOMPILING)
    execute_process(COMMAND ${BREW} --prefix
      OUTPUT_VARIABLE homebrew OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    # OpenSSL may not be linked into the prefix. Homebrew's curl and libedit never are, and must
    # stay unseen: the program opens the system's.
    list(APPEND CMAKE_PREFIX_PATH ${homebrew}/opt/openssl@3 ${homebrew})
  endif()
else()
  set(sprat_origin $ORIGIN)
  set(sprat_other_system macos)
endif()

# Makes TARGET export only the names that cmake/MAP, a version script, calls global.
function(sprat_export_only target map)
  set(exports ${PROJECT_SOURCE_DIR}/cmake/${map})
  if(APPLE)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${exports})
    file(READ ${exports} script)
    string(REGEX REPLACE ".*global:\n(.*)local:.*" "\\1" names "${script}")
    string(REGEX REPLACE " *([^ ;\n]+);" "_\\1" names "${names}")
    set(exports ${PROJECT_BINARY_DIR}/generated/${map}.txt)
    file(CONFIGURE OUTPUT ${exports} CONTENT "${names}" @ONLY)
    target_link_options(${target} PRIVATE LINKER:-exported_symbols_list,${exports})
  else()
    target_link_options(${target} PRIVATE LINKER:--version-script=${exports})
  endif()
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${exports})
endfunction()
