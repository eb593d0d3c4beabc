/* library_leaks.c - leaks that a sanitizer build of beo does not report. Empty in other builds.
 *
 * libssh2 1.10 loses its ephemeral key when a session is freed during key exchange, as on Ctrl-C.
 * libcrypto has no frame pointers, so its allocator is the only frame to match. Unit tests do not
 * link this file, and so still check beo's own use of both libraries.
 *
 * For strbuf_append, see tests/unit/leaks.supp. */
#ifdef __SANITIZE_ADDRESS__

const char *__lsan_default_suppressions(void);
const char *__lsan_default_options(void);

const char *__lsan_default_suppressions(void)
{
    return "leak:libssh2.so\nleak:libcrypto.so\nleak:strbuf_append\n";
}

const char *__lsan_default_options(void)
{
    return "print_suppressions=0";
}

#endif
