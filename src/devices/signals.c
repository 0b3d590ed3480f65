#include "devices/signals.h"

#include <pthread.h>
#include <stdint.h>

// While one thread is in a driver, another must not take that driver's handlers for the host's.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction hosts_actions[NSIG];
static uint32_t threads_in_drivers;

void signals_save(void) {
    pthread_mutex_lock(&lock);
    if (threads_in_drivers++ == 0)
        for (int signal = 1; signal < SIGRTMIN; signal++) sigaction(signal, NULL, &hosts_actions[signal]);
    pthread_mutex_unlock(&lock);
}

void signals_restore(void) {
    pthread_mutex_lock(&lock);
    for (int signal = 1; signal < SIGRTMIN; signal++)
        if (hosts_actions[signal].sa_handler != SIG_DFL) sigaction(signal, &hosts_actions[signal], NULL);
    threads_in_drivers--;
    pthread_mutex_unlock(&lock);
}

void signals_intercept(int signal, void (*handler)(int, siginfo_t *, void *), struct sigaction *hosts_action) {
    pthread_mutex_lock(&lock);
    if (!threads_in_drivers) sigaction(signal, NULL, &hosts_actions[signal]);
    struct sigaction *action = &hosts_actions[signal];
    *hosts_action = *action;
    action->sa_sigaction = handler;
    action->sa_flags |= SA_SIGINFO;
    sigaction(signal, action, NULL);
    pthread_mutex_unlock(&lock);
}
