# BEO_AGENT_LINKS(COMPILER, IF-SO, IF-NOT): can COMPILER link a static program with libsodium?
AC_DEFUN([BEO_AGENT_LINKS], [
AC_LANG_CONFTEST([AC_LANG_PROGRAM([[#include <sodium.h>]], [[return sodium_init();]])])
AS_IF([$1 -static -o conftest conftest.c -lsodium >&AS_MESSAGE_LOG_FD 2>&1], [$2], [$3])
rm -f conftest conftest.c
])

# BEO_CROSS_AGENT(ARCH, VARIABLE, TRIPLET)
AC_DEFUN([BEO_CROSS_AGENT], [
AC_ARG_VAR([$2], [C compiler, with any flags, for the $1 agent; "no" leaves it out])
AS_IF([test "$AGENT_ARCH" != $1], [
    : "${$2:=$3-gcc}"
    AC_MSG_CHECKING([whether $$2 can build an agent for $1])
    BEO_AGENT_LINKS([$$2],
        [AC_MSG_RESULT([yes]); CROSS_ARCHES="$CROSS_ARCHES $1"],
        [AC_MSG_RESULT([no])])
])
])

# Sets AGENT_ARCH, this machine's architecture, and CROSS_ARCHES, the others that get an agent.
AC_DEFUN([BEO_AGENTS], [
AC_CHECK_TOOL([AGENT_STRIP], [strip])
AS_CASE([`$CC -dumpmachine`],
    [x86_64-*], [AGENT_ARCH=amd64],
    [aarch64-*], [AGENT_ARCH=arm64],
    [arm*-*hf], [AGENT_ARCH=armhf],
    [AGENT_ARCH=`uname -m`])
BEO_AGENT_LINKS([$CC $CPPFLAGS $LDFLAGS], [],
    [AC_MSG_ERROR([the agent needs libc.a and libsodium.a: install libc6-dev and libsodium-dev])])
CROSS_ARCHES=
BEO_CROSS_AGENT([amd64], [CC_AMD64], [x86_64-linux-gnu])
BEO_CROSS_AGENT([arm64], [CC_ARM64], [aarch64-linux-gnu])
BEO_CROSS_AGENT([armhf], [CC_ARMHF], [arm-linux-gnueabihf])
AC_SUBST([AGENT_ARCH])
AC_SUBST([CROSS_ARCHES])
])
