/* Queues, events and host functions. */
#include "rig.h"

static bool is_complete(ol_event_handle_t event) {
    bool answer;
    return TRY(olGetEventInfo(event, OL_EVENT_INFO_IS_COMPLETE, sizeof answer, &answer)), answer;
}

static void add_one(void *number) { ++*(int *)number; }
static void double_it(void *number) { *(int *)number *= 2; }

CASE(an_event_orders_two_queues) {
    ol_queue_handle_t first = new_queue(device), later = new_queue(device), of_event;
    ol_event_handle_t event;
    ol_device_handle_t of_queue;
    bool is_empty;
    int number = 1;
    sem_t *release = hold(first);
    TRY(olLaunchHostFunction(first, add_one, &number));
    TRY(olCreateEvent(first, &event));
    TRY(olWaitEvents(later, &event, 1));
    TRY(olLaunchHostFunction(later, double_it, &number));
    TRY(olGetQueueInfo(first, OL_QUEUE_INFO_EMPTY, sizeof is_empty, &is_empty));
    usleep(20000);
    CHECK(!is_empty && !is_complete(event));
    sem_post(release);
    TRY(olSyncQueue(later));
    TRY(olSyncQueue(first));
    TRY(olGetQueueInfo(first, OL_QUEUE_INFO_EMPTY, sizeof is_empty, &is_empty));
    TRY(olGetQueueInfo(first, OL_QUEUE_INFO_DEVICE, sizeof of_queue, &of_queue));
    TRY(olGetEventInfo(event, OL_EVENT_INFO_QUEUE, sizeof of_event, &of_event));
    CHECK(number == 4 && is_complete(event) && is_empty && of_queue == device && of_event == first);
    TRY(olDestroyEvent(event));
    TRY(olDestroyQueue(first));
    TRY(olDestroyQueue(later));
}

CASE(work_and_events_outlive_their_queue) {
    ol_queue_handle_t queue = new_queue(device);
    ol_event_handle_t event;
    int number = 0;
    sem_t *release = hold(queue);
    TRY(olLaunchHostFunction(queue, add_one, &number));
    TRY(olCreateEvent(queue, &event));
    TRY(olDestroyQueue(queue));
    CHECK(!is_complete(event));
    sem_post(release);
    TRY(olSyncEvent(event));
    CHECK(number == 1 && is_complete(event));
    TRY(olDestroyEvent(event));
}

CASE(host_memory_is_copied_in_queue_order) {
    ol_queue_handle_t queue = new_queue(device);
    int in = 20, out = 0, *block = allocate(device, OL_ALLOC_TYPE_DEVICE, sizeof in);
    TRY(olLaunchHostFunction(queue, add_one, &in));
    TRY(olMemcpy(queue, block, device, &in, host, sizeof in));
    TRY(olMemcpy(queue, &out, host, block, device, sizeof in));
    TRY(olLaunchHostFunction(queue, double_it, &out));
    TRY(olSyncQueue(queue));
    CHECK(out == 42);
    TRY(olMemFree(block));
    TRY(olDestroyQueue(queue));
}

CASE(a_free_waits_for_submitted_work) {
    ol_queue_handle_t queue = new_queue(device);
    int *block = allocate(device, OL_ALLOC_TYPE_MANAGED, 4), *out = allocate(device, OL_ALLOC_TYPE_MANAGED, 4);
    *block = 7;
    sem_t *release = hold(queue);
    TRY(olMemcpy(queue, out, device, block, device, 4));
    TRY(olMemFree(block));
    *(int *)allocate(device, OL_ALLOC_TYPE_MANAGED, 4) = 8;
    sem_post(release);
    TRY(olSyncQueue(queue));
    CHECK(*out == 7);
}

static void nap(void *unused) { (void)unused, usleep(50000); }

CASE(a_free_waits_for_another_platforms_copy) {
    ol_queue_handle_t queue = new_queue(device);
    int *source = allocate(host, OL_ALLOC_TYPE_HOST, 4), *out = allocate(device, OL_ALLOC_TYPE_MANAGED, 4);
    *source = 7;
    TRY(olLaunchHostFunction(queue, nap, NULL));
    TRY(olMemcpy(queue, out, device, source, host, 4));
    TRY(olMemFree(source));
    *(int *)allocate(host, OL_ALLOC_TYPE_HOST, 4) = 8;
    TRY(olSyncQueue(queue));
    CHECK(*out == 7);
}
