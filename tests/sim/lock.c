#include <errno.h>
#include <stdatomic.h>

#include "card.h"
#include "sim.h"

void card_init_lock(struct card *card) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&card->shared->lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

/* A kill can fall between any two stores, so the compiler must not move one across this. */
static void set_changing(struct shared_card *shared, bool changing) {
    atomic_signal_fence(memory_order_seq_cst);
    shared->changing = changing;
    atomic_signal_fence(memory_order_seq_cst);
}

void card_commit(struct card *card) {
    set_changing(card->shared, false);
    card->shared->saved = card->shared->state;
    set_changing(card->shared, true);
}

void card_lock(struct card *card) {
    struct shared_card *shared = card->shared;
    if (pthread_mutex_lock(&shared->lock) == EOWNERDEAD) {
        if (shared->changing) {
            shared->state = shared->saved;
        }
        pthread_mutex_consistent(&shared->lock);
    }
    card_commit(card);
    card_advance(card, sim_now_ns());
}

void card_unlock(struct card *card) {
    set_changing(card->shared, false);
    pthread_mutex_unlock(&card->shared->lock);
}
