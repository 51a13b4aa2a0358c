# cmake -DROOT=... -DHEADERS=a,b -DOUT=... -P JoinHeaders.cmake
#
# Writes the headers as one text for NVRTC: with the project's own includes in place, and without the standard ones.
# OUT.d lists what was read.
cmake_minimum_required(VERSION 3.21)

function(append header)
  get_property(seen GLOBAL PROPERTY seen)
  if(${ROOT}/${header} IN_LIST seen)
    return()
  endif()
  set_property(GLOBAL APPEND PROPERTY seen ${ROOT}/${header})
  file(STRINGS ${ROOT}/${header} includes REGEX "^#include \"")
  foreach(line IN LISTS includes)
    string(REGEX REPLACE "^#include \"([^\"]+)\".*" "\\1" included "${line}")
    append(${included})
  endforeach()
  file(READ ${ROOT}/${header} text)
  string(REGEX REPLACE "#(include|pragma once)[^\n]*" "" text "${text}")
  file(APPEND ${OUT} "#line 1 \"${header}\"\n${text}")
endfunction()

file(WRITE ${OUT} "")
string(REPLACE "," ";" headers ${HEADERS})
foreach(header IN LISTS headers)
  append(${header})
endforeach()

get_property(seen GLOBAL PROPERTY seen)
list(PREPEND seen "${OUT}:")
list(TRANSFORM seen REPLACE " " "\\\\ ")
list(JOIN seen " " rule)
file(WRITE ${OUT}.d "${rule}\n")
