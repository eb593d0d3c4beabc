/* relay.h - the mode that passes a broadcast on. It is started as the modes of modes.h are. */
#ifndef BEO_AGENTS_RELAY_H
#define BEO_AGENTS_RELAY_H

int beo_relay_main(int argc, char **argv);

#endif
