#include "runtime/memory/modes.h"

transfer_rules rules_for(transfer_facts facts) {
    unsigned modes = facts.modes;
    bool is_own = !(modes & TRANSFER_CONSUME), is_sent_once = modes & TRANSFER_SEND_ONCE;
    bool is_sent_always = is_own && ((modes & TRANSFER_SEND_ALWAYS) || (facts.sends_always && !is_sent_once));
    bool is_unnamed = !modes && !is_sent_always && !facts.is_consumed && !facts.is_mapped && !facts.is_mapped_onto;
    return (transfer_rules){.is_unnamed = is_unnamed,
                            .is_sent_always = is_sent_always,
                            .follows_host = is_own && !facts.is_mapped && (is_sent_always || !is_sent_once),
                            .shows_results = is_unnamed || (modes & TRANSFER_FETCH),
                            .is_consumed = facts.is_consumed};
}
