/* A card's thread. */
#include <math.h>

#include "base/text.h"
#include "platform/clock.h"
#include "session/sampler_private.h"

struct card_thread {
    struct jm_sampler *sampler;
    struct jm_meter *card;
    size_t number;
    struct jm_controls controls;
};

static void take(void *context, const struct jm_reading *reading, bool is_news) {
    const struct card_thread *thread = context;
    jm_sampler_post(thread->sampler, thread->number, reading, is_news);
}

static void publish(const struct card_thread *thread, const struct jm_poller *poller) {
    struct jm_sampler *sampler = thread->sampler;
    jm_lock(&sampler->news);
    struct jm_sampled_meter *meter = &sampler->meters.at[thread->number];
    const bool is_first_failure = poller->has_failed && meter->report.failure[0] == '\0';
    if (is_first_failure || meter->ready_ns != poller->ready_ns || meter->served_ns != poller->served_ns) {
        sampler->news_count++;
        jm_wake_all(&sampler->news);
    }
    meter->ready_ns = poller->ready_ns;
    meter->served_ns = poller->served_ns;
    meter->heard_ns = jm_now_ns();
    meter->report.has_answered = poller->has_answered;
    meter->report.finding = poller->finding;
    meter->report.controls = thread->controls;
    if (poller->has_failed) {
        jm_copy_text(meter->report.failure, sizeof meter->report.failure, thread->card->failure);
    }
    jm_unlock(&sampler->news);
}

static void *watch_card(void *argument) {
    struct card_thread *thread = argument;
    struct jm_sampler *sampler = thread->sampler;
    struct jm_meter *card = thread->card;
    if (sampler->examines && card->ops->read_controls != NULL) {
        card->ops->read_controls(card, &thread->controls);
    }
    struct jm_poller poller;
    jm_poller_start(&poller, card, sampler->interval_ns, (struct jm_sink){take, thread});
    for (struct jm_orders orders = {0}; !orders.is_stopping;) {
        if (orders.interval_ns != 0) {
            jm_poller_set_interval(&poller, orders.interval_ns);
        }
        jm_poller_aim_health(&poller, orders.health_ns);
        const int64_t due_ns = jm_poller_step(&poller, orders.wanted_ns);
        publish(thread, &poller);
        jm_sampler_await_orders(sampler, &orders, due_ns);
    }
    card->ops->close(card);
    free(thread);
    jm_sampler_thread_ends(sampler);
    return NULL;
}

bool jm_sampler_add_card(struct jm_sampler *sampler, struct jm_meter *card, size_t number) {
    struct card_thread *thread = malloc(sizeof *thread);
    if (thread != NULL) {
        *thread = (struct card_thread){
            sampler, card, number, {.min_limit_w = NAN, .max_limit_w = NAN, .default_limit_w = NAN}};
    }
    if (thread == NULL || !jm_sampler_start_thread(sampler, watch_card, thread)) {
        card->ops->close(card);
        free(thread);
        return false;
    }
    return true;
}
