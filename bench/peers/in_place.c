// Peers that work in the host's memory have nothing to fetch or release.
#include "peer.h"

void peer_fetch(const job *work) {
    (void)work;
}

void peer_release(const job *work) {
    (void)work;
}
