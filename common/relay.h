/* relay.h - what the head and `beo-agent relay` say to each other, through SSH.
 *
 * A stream is cut into numbered chunks. A relay gets them from the head or from another relay,
 * prints them, and passes them on to one further relay. The head decides who feeds whom.
 *
 * Orders, a line each on standard input:
 *   key HEX SIZE              first: the one-time key, and the stream's length in bytes
 *   pull ADDRESS PORT TICKET  take chunks from that relay, in place of whoever did so before
 *   alone TICKET              nobody pulls from here, so wait for nobody
 *   data INDEX                a whole chunk follows; stop pulling
 *   end
 * Tickets rise, so that a late order or connection cannot undo a newer one.
 *
 * Reports, a line each on descriptor 3:
 *   port PORT                 first; 0 if it cannot listen
 *   at RECEIVED WRITTEN LIMIT chunks so far, and the first for which it has no room yet
 *   lost TICKET               that pull has failed */
#ifndef BEO_COMMON_RELAY_H
#define BEO_COMMON_RELAY_H

/* What `beo-agent relay --protocol` prints. An agent of another version is not used. */
#define BEO_RELAY_PROTOCOL "1"

/* Every hop delays the stream by one chunk, so it is small. The last is padded with zeros. */
#define BEO_RELAY_CHUNK 20480
#define BEO_RELAY_KEY_BYTES 32

#endif
