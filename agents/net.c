#include "agents/net.h"

#include <arpa/inet.h>
#include <errno.h>
#include <unistd.h>

int beo_net_dial(const char *address, uint16_t port)
{
    struct sockaddr_in four = {.sin_family = AF_INET, .sin_port = htons(port)};
    struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
    const struct sockaddr *peer = (const struct sockaddr *)&four;
    socklen_t size = sizeof four;
    if (inet_pton(AF_INET6, address, &six.sin6_addr) == 1) {
        peer = (const struct sockaddr *)&six;
        size = sizeof six;
    } else if (inet_pton(AF_INET, address, &four.sin_addr) != 1) {
        errno = EINVAL;
        return -1;
    }
    int fd = socket(peer->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, peer, size) == 0 || errno == EINPROGRESS)
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

int beo_net_dial_result(int fd)
{
    int cause = 0;
    socklen_t size = sizeof cause;
    return getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &size) < 0 ? errno : cause;
}
