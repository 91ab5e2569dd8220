# Builds for 64-bit Windows with Debian's mingw-w64. $STREAMD_SYSROOT is the folder of the libraries
# that scripts/windows_libraries.sh has built.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc-posix)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)

set(STREAMD_SYSROOT "$ENV{STREAMD_SYSROOT}" CACHE PATH "The libraries for the target")
set(CMAKE_FIND_ROOT_PATH "${STREAMD_SYSROOT}" /usr/x86_64-w64-mingw32)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(ENV{PKG_CONFIG_LIBDIR} "${STREAMD_SYSROOT}/lib/pkgconfig")
set(ENV{PKG_CONFIG_PATH} "")

# The compiler's own libraries and winpthreads go inside each file, so that none needs shipping.
foreach(kind EXE SHARED)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT -static)
endforeach()
