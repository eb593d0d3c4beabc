/* The kernel maps a program in runs of many pages, so code that a reporting agent never runs is
 * resident all the same if it lies between code that it does run. This gathers it in a segment of
 * its own. A wrong or outdated name here costs memory, and nothing else.
 * `perf record -e page-faults -c 1 -d` shows whatever is touched here by mistake. */
SECTIONS
{
    .text.rare ALIGN(CONSTANT(COMMONPAGESIZE)) : {
        *-relay*.o(.text .text.*)
        bridge/*.o(.text .text.*)
        *-facts.o(.text .text.*)
        *-probe.o(.text .text.*)
        *-speed.o(.text .text.*)
        *libsodium.a:*25519_ref10.o(.text .text.*)
        *libsodium.a:*sandy2x.o(.text .text.*)
        *libsodium.a:*argon2-fill*(.text .text.*)
        *libsodium.a:*salsa20_xmm*(.text .text.*)
        *libgcc.a:*tf3.o(.text)
        *libgcc_eh.a:unwind-dw2.o(.text .text.*)
        *libc.a:dl-cache.o(.text .text.*)
        *libc.a:dl-close.o(.text .text.*)
        *libc.a:dl-deps.o(.text .text.*)
        *libc.a:dl-open.o(.text .text.*)
        *libc.a:dl-printf.o(.text .text.*)
        *libc.a:dl-profile.o(.text .text.*)
        *libc.a:dl-trampoline.o(.text .text.*)
        *libc.a:dl-version.o(.text .text.*)
        *libc.a:gconv*(.text .text.*)
        *libc.a:ifaddrs.o(.text .text.*)
        *libc.a:l10nflist.o(.text .text.*)
        *libc.a:load*.o(.text .text.*)
        *libc.a:localealias.o(.text .text.*)
        *libc.a:nss*(.text .text.*)
        *libc.a:plural*.o(.text .text.*)
        *libc.a:printf_fphex.o(.text .text.*)
        *libc.a:res*(.text .text.*)
        *libc.a:strncase*-*.o(.text .text.*)
        *libc.a:strtof*_l.o(.text .text.*)
        *libc.a:strtold_l.o(.text .text.*)
        *libc.a:*scanf*(.text .text.*)
        *libc.a:*wprintf*(.text .text.*)
        *libc.a:w*ops.o(.text .text.*)
    }
    .rodata.rare ALIGN(CONSTANT(COMMONPAGESIZE)) : {
        *libsodium.a:*25519*(.rodata .rodata.*)
        *libc.a:fpioconst.o(.rodata)
    }
}
INSERT AFTER .rodata;
