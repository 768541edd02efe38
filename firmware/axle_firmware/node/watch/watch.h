/* Watching a wheel alone: from the sensors' windows to a verdict, and an alarm that stays. */
#ifndef AXLE_WATCH_H
#define AXLE_WATCH_H

#include <stddef.h>

#include "protocol.h"
#include "settings.h"

#if AXLE_WATCHES

void watch_start(void);
void watch_beat(void); /* from the interrupt */
void watch_look(void); /* from the main loop: judges a window, if one is ready */
void watch_report(struct message_status *status);

enum reason_code watch_configure(const struct message_configure *settings);
enum reason_code watch_take_speed(float kmh);
enum reason_code watch_clear_alarm(void);

/* Up to `*count` bytes of the window behind the alarm. It sets `*count` to how many there were. */
enum reason_code watch_fetch(uint32_t offset, uint8_t *to, size_t *count);

#else /* The model judges no wheel, so that the node only answers the host. */

#define watch_start()
#define watch_beat()
#define watch_look()
#define watch_report(status)
#define watch_configure(settings) REASON_NOT_WATCHING
#define watch_take_speed(kmh) REASON_NOT_WATCHING
#define watch_clear_alarm() REASON_NOT_WATCHING
#define watch_fetch(offset, to, count) REASON_NOT_WATCHING

#endif

#endif
