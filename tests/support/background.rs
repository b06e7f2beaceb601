//! An apply that runs while the test watches the provider's log and acts on the service.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::{Child, Output};
use std::time::{Duration, Instant};

use super::{Project, Run};

pub struct Applying<'a> {
    p: &'a Project,
    child: Child,
}

impl<'a> Applying<'a> {
    pub fn start(p: &'a Project) -> Self {
        Self::start_with(p, &["apply", "-json", "-auto-approve"])
    }

    pub fn start_with(p: &'a Project, arguments: &[&str]) -> Self {
        let mut command = p.command(arguments);
        // A group of its own, so that a signal can reach the CLI and the provider and nothing else.
        command.env("TF_LOG_PROVIDER", "info").process_group(0);
        command
            .stdout(File::create(p.path("stdout")).unwrap())
            .stderr(File::create(p.path("stderr")).unwrap());
        Self {
            p,
            child: command.spawn().unwrap(),
        }
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.p.path(name)).unwrap()).into_owned()
    }

    pub fn logged(&self, words: &str) -> usize {
        self.read("stderr").matches(words).count()
    }

    #[track_caller]
    pub fn until(&mut self, holds: impl Fn(&mut Self) -> bool) {
        let start = Instant::now();
        loop {
            let is_over = self.has_ended() || start.elapsed() > Duration::from_secs(90);
            if holds(self) {
                return;
            }
            assert!(
                !is_over,
                "it never happened:\n{}\n{}",
                self.read("stdout"),
                self.read("stderr")
            );
            std::thread::sleep(Duration::from_millis(30));
        }
    }

    #[track_caller]
    pub fn until_logged(&mut self, words: &str) {
        self.until(|it| it.logged(words) > 0);
    }

    /// Whether the plan is made and a change has begun.
    pub fn has_begun(&self) -> bool {
        self.read("stdout").contains("\"apply_start\"")
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// Sends a signal to the CLI, or with `-` before its id to its group. One that has ended gets
    /// none, since its id may be another's by now.
    fn signal(&mut self, name: &str, sign: &str) -> bool {
        let line = format!("kill -s {name} -- {sign}{}", self.child.id());
        let mut shell = self.p.program("sh");
        !self.has_ended()
            && shell
                .args(["-c", &line])
                .status()
                .is_ok_and(|it| it.success())
    }

    /// Ctrl-C. The apply must still be running.
    #[track_caller]
    pub fn interrupt(mut self) -> Run {
        assert!(self.signal("INT", ""), "the apply had ended");
        self.finish()
    }

    /// SIGTERM to the CLI and the provider, as a CI runner sends it.
    #[track_caller]
    pub fn terminate(mut self) -> Run {
        assert!(self.signal("TERM", "-"), "the apply had ended");
        self.finish()
    }

    /// SIGKILL to the CLI and the provider.
    #[track_caller]
    pub fn kill(mut self) -> Run {
        assert!(self.signal("KILL", "-"), "the apply had ended");
        self.finish()
    }

    #[track_caller]
    pub fn finish(mut self) -> Run {
        self.until(Self::has_ended);
        Run::new(Output {
            status: self.child.wait().unwrap(),
            stdout: self.read("stdout").into(),
            stderr: Vec::new(),
        })
    }
}

impl Drop for Applying<'_> {
    fn drop(&mut self) {
        self.signal("KILL", "-");
        let _ = (self.child.kill(), self.child.wait());
    }
}
