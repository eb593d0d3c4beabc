/* tunnel.h - a gateway on a remote head, whose uplink comes out of a socket here. */
#ifndef BEO_PROVISION_ACROSS_TUNNEL_H
#define BEO_PROVISION_ACROSS_TUNNEL_H

#include "bridge/gateway.h"
#include "provision/ssh/ssh.h"

/* Starts zeroed, and stays where it is until closed. */
struct beo_tunnel {
    struct beo_ticket *ticket;
    struct beo_ssh_command command; /* its outcome tells why it ended */
    struct beo_buffer line;
    uv_pipe_t socket;
    uv_shutdown_t shutdown;
    bool greeted;
    bool open; /* the ticket has the gateway's door */
    bool closed;
    char room[BEO_FRAME_MAX];
};

/* Takes over fd. args is the agent's path and its arguments. */
void beo_tunnel_start(struct beo_tunnel *tunnel, struct beo_ssh_session *session,
                      const struct beo_list *args, struct beo_ticket *ticket, int fd);
/* Blocks until the gateway has gone. Does nothing to one that was never started. */
void beo_tunnel_close(struct beo_tunnel *tunnel);

#endif
