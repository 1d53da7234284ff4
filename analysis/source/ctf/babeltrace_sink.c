#include "analysis/source/ctf/babeltrace_sink.h"

#include "analysis/source/ctf/babeltrace_event.h"
#include "common/units.h"

struct port_stream {
    bt_message_iterator *iterator;
    bt_message_array_const batch;
    uint64_t batch_size;
    uint64_t taken;

    const bt_message *message; /* the next of our events; it owns the texts of `event` */
    struct event event;
    int64_t unix_ns;
    bool broken;
};

struct sink {
    const struct babeltrace_listener *listener;
    uint64_t stream_count;
    struct layouts *layouts;
};

static const bt_message *take_message(const struct sink *sink, struct port_stream *stream)
{
    if (stream->taken == stream->batch_size) {
        sink->listener->progress(sink->listener->context);
        bt_message_iterator_next_status status =
            bt_message_iterator_next(stream->iterator, &stream->batch, &stream->batch_size);
        /* At a cut between two fields, 2.0.4 leaves an error behind although it returns OK, and
         * would abort over it in the next call. */
        bt_current_thread_clear_error();
        if (status != BT_MESSAGE_ITERATOR_NEXT_STATUS_OK) {
            stream->broken |= status != BT_MESSAGE_ITERATOR_NEXT_STATUS_END;
            return NULL;
        }
        stream->taken = 0;
    }
    return stream->batch[stream->taken++];
}

static void note_losses(const struct sink *sink, const bt_message *message)
{
    struct losses losses = {0};
    switch (bt_message_get_type(message)) {
    case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
        if (!bt_message_discarded_events_get_count(message, &losses.events))
            losses = (struct losses){.gaps = 1};
        break;
    case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
        if (!bt_message_discarded_packets_get_count(message, &losses.gaps))
            losses.gaps = 1;
        break;
    default:
        return;
    }
    sink->listener->losses(sink->listener->context, losses);
}

/* False if the event has no time, or one that cannot follow the stream's last. */
static bool take_time(struct port_stream *stream, const bt_message *message)
{
    int64_t unix_ns = -1;
    if (bt_message_event_borrow_stream_class_default_clock_class_const(message) &&
        bt_clock_snapshot_get_ns_from_origin(
            bt_message_event_borrow_default_clock_snapshot_const(message), &unix_ns) != 0)
        bt_current_thread_clear_error();

    if (unix_ns < stream->unix_ns || unix_ns >= TIME_LIMIT_NS) {
        stream->broken = true;
        return false;
    }
    stream->unix_ns = unix_ns;
    return true;
}

/* Moves on to the stream's next event of ours. False at its end. */
static bool advance(const struct sink *sink, struct port_stream *stream)
{
    for (;;) {
        bt_message_put_ref(stream->message);
        const bt_message *message = stream->message = take_message(sink, stream);
        if (!message)
            break;
        if (bt_message_get_type(message) != BT_MESSAGE_TYPE_EVENT)
            note_losses(sink, message);
        else if (babeltrace_decode(sink->layouts, bt_message_event_borrow_event_const(message),
                                   &stream->event) &&
                 take_time(stream, message))
            return true;
    }
    if (stream->broken)
        sink->listener->broken_stream(sink->listener->context);
    return false;
}

static int compare_streams(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
    const struct port_stream *left = a, *right = b;
    return ORDER(left->unix_ns, right->unix_ns);
}

static void merge(const struct sink *sink, struct port_stream *streams)
{
    GQueue by_time = G_QUEUE_INIT;
    for (uint64_t i = 0; i < sink->stream_count; i++)
        if (advance(sink, &streams[i]))
            g_queue_insert_sorted(&by_time, &streams[i], compare_streams, NULL);

    for (struct port_stream *first; (first = g_queue_pop_head(&by_time));) {
        const struct port_stream *second = g_queue_peek_head(&by_time);
        bool has_more;
        do {
            sink->listener->event(sink->listener->context, &first->event, first->unix_ns);
            has_more = advance(sink, first);
        } while (has_more && (!second || first->unix_ns <= second->unix_ns));
        if (has_more)
            g_queue_insert_sorted(&by_time, first, compare_streams, NULL);
    }
}

static bt_component_class_sink_consume_method_status consume(bt_self_component_sink *self)
{
    struct sink *sink = bt_self_component_get_data(bt_self_component_sink_as_self_component(self));
    g_autofree struct port_stream *streams = g_new0(struct port_stream, sink->stream_count);
    bool opened = true;
    for (uint64_t i = 0; opened && i < sink->stream_count; i++)
        opened = bt_message_iterator_create_from_sink_component(
                     self, bt_self_component_sink_borrow_input_port_by_index(self, i),
                     &streams[i].iterator) == 0;

    if (opened)
        merge(sink, streams);
    for (uint64_t i = 0; i < sink->stream_count; i++)
        bt_message_iterator_put_ref(streams[i].iterator);
    return opened ? BT_COMPONENT_CLASS_SINK_CONSUME_METHOD_STATUS_END
                  : BT_COMPONENT_CLASS_SINK_CONSUME_METHOD_STATUS_ERROR;
}

static bt_component_class_initialize_method_status
initialize(bt_self_component_sink *self, G_GNUC_UNUSED bt_self_component_sink_configuration *config,
           G_GNUC_UNUSED const bt_value *parameters, void *data)
{
    const struct sink *wanted = data;
    for (uint64_t i = 0; i < wanted->stream_count; i++) {
        g_autofree char *name = g_strdup_printf("in%" G_GUINT64_FORMAT, i);
        if (bt_self_component_sink_add_input_port(self, name, NULL, NULL) != 0)
            return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_ERROR;
    }

    struct sink *sink = g_memdup2(wanted, sizeof *wanted);
    sink->layouts = babeltrace_layouts_new();
    bt_self_component_set_data(bt_self_component_sink_as_self_component(self), sink);
    return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_OK;
}

static void finalize(bt_self_component_sink *self)
{
    struct sink *sink = bt_self_component_get_data(bt_self_component_sink_as_self_component(self));
    babeltrace_layouts_free(sink->layouts);
    g_free(sink);
}

bool babeltrace_add_sink(bt_graph *graph, const bt_component_source *source,
                         const struct babeltrace_listener *listener)
{
    bt_component_class_sink *class = bt_component_class_sink_create("ckscope", consume);
    if (!class)
        return false;
    bt_component_class_sink_set_initialize_method(class, initialize);
    bt_component_class_sink_set_finalize_method(class, finalize);

    struct sink wanted = {listener, bt_component_source_get_output_port_count(source), NULL};
    const bt_component_sink *sink;
    bool added = bt_graph_add_sink_component_with_initialize_method_data(
                     graph, class, "sink", NULL, &wanted, BT_LOGGING_LEVEL_NONE, &sink) == 0;
    bt_component_class_sink_put_ref(class);

    for (uint64_t i = 0; added && i < wanted.stream_count; i++)
        added = bt_graph_connect_ports(
                    graph, bt_component_source_borrow_output_port_by_index_const(source, i),
                    bt_component_sink_borrow_input_port_by_index_const(sink, i), NULL) == 0;
    return added;
}
