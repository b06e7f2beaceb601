//! An apply that runs while the test watches the provider's log and acts on the service.

use std::fs::File;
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
        command.env("TF_LOG_PROVIDER", "info");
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

    fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    #[track_caller]
    pub fn interrupt(self) -> Run {
        let signal = format!("kill -INT {}", self.child.id());
        assert!(
            self.p
                .program("sh")
                .args(["-c", &signal])
                .status()
                .unwrap()
                .success()
        );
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
        let _ = (self.child.kill(), self.child.wait());
    }
}
