#pragma once

namespace frazil {

/// For main(). Makes a closed pipe and a file-size limit fail the write instead of killing the process, and
/// fills any closed standard stream, whose number the next file opened would otherwise take.
void prepare_process();

/// Sends SIGINT, SIGTERM and, unless nohup has it ignored, SIGHUP to `handler`, which may be SIG_DFL.
void handle_stop_signals(void (*handler)(int));
/// Holds those signals back from this thread and the children that it starts, or lets them through.
void block_stop_signals(bool blocked);

}  // namespace frazil
