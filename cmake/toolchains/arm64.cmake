# Builds for 64-bit ARM Linux with Debian's cross gcc. $STREAMD_ARM64_SYSROOT is the folder of the
# libraries that scripts/arm64_sysroot.sh has unpacked.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_LIBRARY_ARCHITECTURE aarch64-linux-gnu)
set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)

set(STREAMD_ARM64_SYSROOT "$ENV{STREAMD_ARM64_SYSROOT}" CACHE PATH "The libraries for the target")
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES STREAMD_ARM64_SYSROOT)
set(CMAKE_SYSROOT "${STREAMD_ARM64_SYSROOT}")
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(ENV{PKG_CONFIG_SYSROOT_DIR} "${CMAKE_SYSROOT}")
set(ENV{PKG_CONFIG_LIBDIR}
    "${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu/pkgconfig:${CMAKE_SYSROOT}/usr/share/pkgconfig")
set(ENV{PKG_CONFIG_PATH} "")

find_program(STREAMD_QEMU qemu-aarch64)
if(STREAMD_QEMU)
  set(CMAKE_CROSSCOMPILING_EMULATOR "${STREAMD_QEMU}" -L "${CMAKE_SYSROOT}")
endif()
