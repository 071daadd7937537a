# The components `daemon`, `lua` and `python`. The programs find each other and their libraries by
# relative paths, so the prefix can be chosen at install time.
cmake_path(GET CMAKE_INSTALL_BINDIR PARENT_PATH private_folder)
cmake_path(APPEND private_folder lib/tierup)

# A unit needs the absolute path of its program, so it is written at install time.
function(tierup_install_unit kind name destination)
  set(unit ${PROJECT_BINARY_DIR}/systemd/${kind}/${name}.service)
  install(CODE "
    set(bindir [[${CMAKE_INSTALL_BINDIR}]])
    get_filename_component(prefix \"\${CMAKE_INSTALL_PREFIX}/\" ABSOLUTE)
    cmake_path(ABSOLUTE_PATH bindir BASE_DIRECTORY \"\${prefix}\")
    string(REPLACE % %% bindir \"\${bindir}\")
    configure_file([[${PROJECT_SOURCE_DIR}/packaging/systemd/${kind}.service.in]] [[${unit}]] @ONLY)
    # Its time alone would not show that the prefix has changed.
    file(REMOVE \"\$ENV{DESTDIR}\${prefix}/${destination}/${name}.service\")"
    COMPONENT daemon)
  install(FILES ${unit} DESTINATION ${destination} COMPONENT daemon)
endfunction()

if(TIERUP_DAEMON)
  install(TARGETS tierupd tierup-worker tierup-relay tierup COMPONENT daemon)
  tierup_install_unit(system tierupd lib/systemd/system)
  tierup_install_unit(renewal tierupd-renewal lib/systemd/system)
  install(FILES packaging/systemd/tierupd-renewal.path DESTINATION lib/systemd/system
          COMPONENT daemon)
  # Unlike lib/, share/ is also searched under ~/.local.
  tierup_install_unit(user tierupd share/systemd/user)
endif()

if(TIERUP_LUA)
  install(TARGETS tierup-lua COMPONENT lua)
  # Off the loader's path, so that only a host that is pointed at it gets it.
  install(TARGETS tierup_liblua tierup_liblua_cxx
          LIBRARY DESTINATION ${private_folder}/lua COMPONENT lua
          NAMELINK_SKIP)
endif()

if(TARGET tierup-python)
  include(cmake/python_package.cmake)
  install(TARGETS tierup-python COMPONENT python)
  tierup_install_python_package(${private_folder}/python)
  # What is staged in DESTDIR is for another machine, which has its own Python.
  install(CODE "
    if(\"\$ENV{DESTDIR}\" STREQUAL \"\")
      set(folder [[${private_folder}/python]])
      cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY \"\${CMAKE_INSTALL_PREFIX}/\")
      file(INSTALL [[${PROJECT_BINARY_DIR}/lib/tierup/python/default-python]]
           DESTINATION \"\${folder}\")
    endif()"
    COMPONENT python)
endif()
