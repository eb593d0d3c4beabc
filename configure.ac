AC_INIT([beo], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_SUBST([ARFLAGS], [cr])

PKG_CHECK_MODULES([COMMON], [libconfig jansson libuv libsodium])
PKG_CHECK_MODULES([SSH], [libssh2 >= 1.10 libcrypto])
PKG_CHECK_MODULES([ARCHIVE], [libarchive libzstd])
PKG_CHECK_MODULES([CURL], [libcurl])
PKG_CHECK_MODULES([CURSES], [ncursesw])
PKG_CHECK_MODULES([RRD], [librrd])
PKG_CHECK_MODULES([HTTPD], [libmicrohttpd])
PKG_CHECK_MODULES([CUNIT], [cunit], [], [AC_MSG_WARN([make check needs CUnit])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
WARNING_CFLAGS="-Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes"
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan])])
AS_IF([test "$enable_sanitizers" = yes],
      [SANITIZER_CFLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all"])
AC_SUBST([SANITIZER_CFLAGS])

BEO_AGENTS

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
