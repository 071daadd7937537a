# The notices of the third-party code in a package, taken from what it was built with.

# tierup_write_notices(FOLDER BUILD [TARGET | /LIBRARY]...): FOLDER/NAME/copyright for each Debian
# package that gave code, and for Lua and Python if the targets include their clients.
function(tierup_write_notices folder build)
  execute_process(COMMAND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/third_party.sh ${build} ${ARGN}
                  OUTPUT_VARIABLE packages OUTPUT_STRIP_TRAILING_WHITESPACE
                  COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\n" ";" packages "${packages}")
  foreach(package ${packages})
    file(READ /usr/share/doc/${package}/copyright text)
    file(WRITE ${folder}/${package}/copyright "${text}")
    # Debian's notices only refer to the usual licences.
    string(REGEX MATCHALL "common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]" licences "${text}")
    foreach(licence ${licences})
      if(EXISTS /usr/share/${licence})
        file(READ /usr/share/${licence} text)
        file(WRITE ${folder}/${licence} "${text}")
      endif()
    endforeach()
  endforeach()

  load_cache(${build} READ_WITH_PREFIX "" TIERUP_LUA_SOURCE TIERUP_PYTHON Python_EXECUTABLE)
  list(FIND ARGN tierup-lua lua)
  if(lua GREATER -1)
    file(READ ${TIERUP_LUA_SOURCE}/src/lua.h header)
    if(NOT header MATCHES "\n(\\* Copyright [^@]*SOFTWARE\\.\n)")
      message(FATAL_ERROR "${TIERUP_LUA_SOURCE}/src/lua.h has no copyright notice")
    endif()
    file(WRITE ${folder}/lua/copyright "${CMAKE_MATCH_1}")
  endif()
  list(FIND ARGN tierup-preload python)
  if(python GREATER -1)
    # The first that is set: a wheel's build has only the second.
    set(interpreters ${TIERUP_PYTHON} ${Python_EXECUTABLE})
    list(GET interpreters 0 interpreter)
    execute_process(
      COMMAND ${interpreter} -I -c "import sysconfig; print(sysconfig.get_path('stdlib'), end='')"
      OUTPUT_VARIABLE library COMMAND_ERROR_IS_FATAL ANY)
    file(READ ${library}/LICENSE.txt text)
    file(WRITE ${folder}/python/copyright "${text}")
  endif()
endfunction()
