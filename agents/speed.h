/* speed.h - the agent's `speed` mode. */
#ifndef BEO_AGENTS_SPEED_H
#define BEO_AGENTS_SPEED_H

/* Prints millions of stencil updates per second of one core's time. Returns the exit status. */
int beo_speed_main(int argc, char **argv);

#endif
