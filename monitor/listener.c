#include "monitor/listener.h"

#include <netinet/in.h>
#include <unistd.h>
#include <uv.h>

#define BACKLOG 8192

int beo_listen(const char *address, int port, struct beo_error *err)
{
    struct sockaddr_storage local;
    if (uv_ip4_addr(address, port, (struct sockaddr_in *)&local) != 0 &&
        uv_ip6_addr(address, port, (struct sockaddr_in6 *)&local) != 0)
        return beo_fail(err, "listen on %s: not a numeric address", address);
    int on = 1;
    int fd = socket(local.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        setsockopt(fd, IPPROTO_IP, IP_FREEBIND, &on, sizeof on) == 0 &&
        bind(fd, (struct sockaddr *)&local, sizeof local) == 0 && listen(fd, BACKLOG) == 0)
        return fd;
    beo_fail_errno(err, "listen on %s:%d", address, port);
    if (fd >= 0)
        close(fd);
    return -1;
}
