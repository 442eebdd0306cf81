// heddle-ssh: stands in for ssh and sshd among the tasks of one job, so that a process that one
// task starts in another runs inside that task's container. It is linked statically, to run in any
// image.
//
//   ssh [OPTION]... TASK COMMAND...   TASK is a name or a host from .heddle/peers
//   sshd --serve TASK                 accepts such commands from whoever knows the job's secret
//   sshd [-D]                         does nothing; with -D, for ever
//
// Each way, the connection carries frames of a channel byte, two bytes of length, and the data.
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace {

// The first three are the descriptors of the same numbers. An empty input frame ends the input.
enum Channel : char { kInput, kOutput, kErrors, kSecret, kCommand, kStatus };
constexpr size_t kFrameData = 32768;
constexpr int kSshFailure = 255;
constexpr int kConnectTries =
    6000;  // Ten minutes, since the peer may still be building its environment.
constexpr unsigned kGreetingSeconds = 10;

struct Peer {
  std::string name;
  std::string host;
  sockaddr_in address{};
};

struct Frame {
  char channel = 0;
  std::string data;
};

[[noreturn]] void Die(const std::string& cause) {
  std::fprintf(stderr, "heddle-ssh: %s\n", cause.c_str());
  _exit(kSshFailure);
}

bool WriteAll(int fd, std::string_view bytes) {
  for (ssize_t done = 0; !bytes.empty(); bytes.remove_prefix(done)) {
    done = write(fd, bytes.data(), bytes.size());
    if (done <= 0) return false;
  }
  return true;
}

bool Send(int socket, char channel, std::string_view data) {
  return WriteAll(socket, std::string{channel, static_cast<char>(data.size() >> 8),
                                      static_cast<char>(data.size())}
                              .append(data));
}

std::optional<Frame> Receive(int socket) {
  std::array<unsigned char, 3> head{};
  if (recv(socket, head.data(), head.size(), MSG_WAITALL) != 3) return std::nullopt;
  Frame frame{static_cast<char>(head[0]), std::string(head[1] << 8 | head[2], '\0')};
  const auto size = static_cast<ssize_t>(frame.data.size());
  if (size > 0 && recv(socket, frame.data.data(), size, MSG_WAITALL) != size) return std::nullopt;
  return frame;
}

// Sends what `fd` has, and gives whether there may be more.
bool Forward(int fd, int socket, char channel) {
  std::array<char, kFrameData> buffer{};
  const ssize_t size = read(fd, buffer.data(), buffer.size());
  return size > 0 && Send(socket, channel, {buffer.data(), static_cast<size_t>(size)});
}

// Reads the job's secret too.
Peer FindPeer(const std::string& wanted, std::string& secret) {
  const char* folder = std::getenv("HEDDLE_WORK_DIR");
  std::ifstream file(std::string(folder != nullptr ? folder : ".") + "/.heddle/peers");
  file >> secret;
  const std::string host = wanted.substr(wanted.find('@') + 1);
  Peer peer;
  std::string address;
  for (uint16_t port = 0; file >> peer.name >> peer.host >> port >> address;) {
    if (peer.host != host && peer.name != host.substr(0, host.find('.'))) continue;
    peer.address.sin_family = AF_INET;
    peer.address.sin_port = htons(port);
    if (inet_pton(AF_INET, address.c_str(), &peer.address.sin_addr) == 1) return peer;
  }
  Die(wanted + " is not a task of this job");
}

[[noreturn]] void RunForPeer(int socket, const std::string& secret) {
  alarm(kGreetingSeconds);
  const Frame proof = Receive(socket).value_or(Frame());
  unsigned char differs = proof.channel == kSecret && proof.data.size() == secret.size() ? 0 : 1;
  for (size_t index = 0; index < std::min(secret.size(), proof.data.size()); ++index)
    differs |= secret[index] ^ proof.data[index];
  if (differs != 0) _exit(1);
  const Frame command = Receive(socket).value_or(Frame());
  alarm(0);
  std::array<std::array<int, 2>, 3> pipes{};
  for (std::array<int, 2>& ends : pipes) {
    if (command.channel != kCommand || pipe2(ends.data(), O_CLOEXEC) != 0) _exit(1);
  }
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGPIPE, SIG_DFL);
    for (int fd = 0; fd < 3; ++fd) dup2(pipes.at(fd)[fd == kInput ? 0 : 1], fd);
    execl("/bin/sh", "sh", "-c", command.data.c_str(), nullptr);
    _exit(127);
  }
  for (int fd = 0; fd < 3; ++fd) close(pipes.at(fd)[fd == kInput ? 0 : 1]);
  // Input has a process of its own, so that a command that does not read cannot stall its output.
  const pid_t feeder = fork();
  if (feeder == 0) {
    for (auto frame = Receive(socket);
         frame && !frame->data.empty() && WriteAll(pipes[kInput][1], frame->data);
         frame = Receive(socket)) {
    }
    _exit(0);
  }
  close(pipes[kInput][1]);
  std::array<pollfd, 2> outputs{{{pipes[kOutput][0], POLLIN, 0}, {pipes[kErrors][0], POLLIN, 0}}};
  while ((outputs[0].fd >= 0 || outputs[1].fd >= 0) &&
         poll(outputs.data(), outputs.size(), -1) > 0) {
    for (pollfd& output : outputs) {
      if (output.revents == 0 ||
          Forward(output.fd, socket, &output == outputs.data() ? kOutput : kErrors))
        continue;
      close(output.fd);
      output.fd = -1;
    }
  }
  int status = 0;
  waitpid(child, &status, 0);
  Send(socket, kStatus,
       std::string(1, static_cast<char>(WIFSIGNALED(status) ? 128 + WTERMSIG(status)
                                                            : WEXITSTATUS(status))));
  // Closing with input unread would reset the connection, and could lose the status.
  if (feeder > 0) kill(feeder, SIGKILL);
  shutdown(socket, SHUT_WR);
  while (Receive(socket)) {
  }
  _exit(0);
}

[[noreturn]] void Serve(const std::string& name) {
  std::string secret;
  const Peer own = FindPeer(name, secret);
  const int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (bind(listener, reinterpret_cast<const sockaddr*>(&own.address), sizeof(own.address)) != 0 ||
      listen(listener, SOMAXCONN) != 0)
    Die("cannot listen on " + own.host);
  std::signal(SIGCHLD, SIG_IGN);
  while (true) {
    const int connection = accept4(listener, nullptr, nullptr, SOCK_CLOEXEC);
    if (connection >= 0 && fork() == 0) RunForPeer(connection, secret);
    close(connection);
  }
}

int Connect(const Peer& peer) {
  for (int tries = 0; tries < kConnectTries; ++tries) {
    const int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(connection, reinterpret_cast<const sockaddr*>(&peer.address),
                sizeof(peer.address)) == 0)
      return connection;
    close(connection);
    usleep(100'000);
  }
  Die("cannot reach " + peer.name + " on " + peer.host);
}

int Call(std::span<const std::string> words) {
  const auto skip_options = [&] {
    while (!words.empty() && words[0].starts_with('-')) {
      const bool has_value =
          words[0].size() == 2 &&
          std::string_view("BbcDEeFIiJLlmOoPpQRSWw").find(words[0][1]) != std::string::npos;
      words = words.subspan(std::min<size_t>(has_value ? 2 : 1, words.size()));
    }
    if (words.empty()) Die("usage: ssh TASK COMMAND...");
  };
  skip_options();
  std::string secret;
  const Peer peer = FindPeer(words[0], secret);
  words = words.subspan(1);
  skip_options();
  std::string command;
  for (const std::string& word : words) command += word + " ";
  if (command.size() > UINT16_MAX) Die("the command is longer than 64 KiB");
  const int socket = Connect(peer);
  Send(socket, kSecret, secret);
  Send(socket, kCommand, command);
  const pid_t feeder = fork();
  if (feeder == 0) {
    while (Forward(STDIN_FILENO, socket, kInput)) {
    }
    Send(socket, kInput, "");
    _exit(0);
  }
  std::optional<Frame> frame = Receive(socket);
  for (; frame && (frame->channel == kOutput || frame->channel == kErrors); frame = Receive(socket))
    WriteAll(frame->channel, frame->data);
  if (feeder > 0) kill(feeder, SIGKILL);
  if (!frame || frame->data.empty()) Die(peer.name + " closed the connection");
  return static_cast<unsigned char>(frame->data[0]);
}

}  // namespace

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (std::filesystem::path(argv[0]).filename() != "sshd") return Call(words);
  if (words.size() == 2 && words[0] == "--serve") Serve(words[1]);
  for (const std::string& word : words) {
    while (word.starts_with("-D")) pause();
  }
  return 0;
}
