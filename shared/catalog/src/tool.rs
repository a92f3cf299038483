//! The table of built-in tools: their names, the modes that offer them, and their pace.

use coddy_config::Mode;

/// How a call shares the workspace with the others of its reply.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Pace {
    /// Runs beside other reads.
    Read,
    /// Runs alone, after the reads and changes before it.
    Change,
    /// Starts after the changes before it, and holds up nothing.
    Apart,
}

/// Hands the table to another macro. A row is a tool's type, name, modes and pace. Around it is
/// the module of the engine's `tools/` that holds that type.
#[macro_export]
macro_rules! tool_table {
    ($reader:ident) => {
        $reader! {
            file {
                Read = "read" in Agent | Plan | Ask, Read;
                Glob = "glob" in Agent | Plan | Ask, Read;
                Grep = "grep" in Agent | Plan | Ask, Read;
                PrintTree = "print_tree" in Agent | Plan | Ask, Read;
                Write = "write" in Agent, Change;
                Edit = "edit" in Agent, Change;
            }
            command { RunCommand = "run_command" in Agent | Plan, Change; }
            spawn { SpawnAgent = "spawn_agent" in Agent | Plan, Apart; }
            tasks {
                BackgroundList = "background_list" in Agent | Plan, Read;
                BackgroundOutput = "background_output" in Agent | Plan, Read;
                BackgroundWait = "background_wait" in Agent | Plan, Apart;
                BackgroundStop = "background_stop" in Agent | Plan, Change;
            }
            agents {
                CheckAgents = "check_agents" in Agent | Plan, Read;
                InspectAgent = "inspect_agent" in Agent | Plan, Read;
                SendMessage = "send_message" in Agent | Plan, Change;
                StopAgent = "stop_agent" in Agent | Plan, Change;
            }
            web {
                WebFetch = "webfetch" in Agent | Plan | Ask, Read;
                WebSearch = "websearch" in Agent | Plan | Ask, Read;
            }
            context {
                LoadSkill = "load_skill" in Agent | Plan | Ask, Read;
                KeepResult = "keep_result" in Agent | Plan | Ask, Read;
            }
            docs {
                DocsSearch = "coddy_docs_search" in Agent | Plan | Ask, Read;
                DocsRead = "coddy_docs_read" in Agent | Plan | Ask, Read;
            }
            todo {
                TodoReplace = "coddy_todo_plan_replace" in Agent, Change;
                TodoAdd = "coddy_todo_item_add" in Agent, Change;
                TodoUpdate = "coddy_todo_item_update" in Agent, Change;
                TodoRead = "coddy_todo_plan_read" in Agent, Read;
            }
            question { Question = "question" in Agent | Plan | Ask, Change; }
            config {
                ConfigGet = "config_get" in Agent | Plan, Read;
                ConfigChanges = "config_changes" in Agent | Plan, Read;
                ConfigSet = "config_set" in Agent, Change;
                ConfigRevert = "config_revert" in Agent, Change;
                ConfigCommit = "config_commit" in Agent, Change;
                ConfigRollback = "config_rollback" in Agent, Change;
            }
            steering {
                SwitchModel = "switch_model" in Agent | Plan | Ask, Change;
                PlanExit = "plan_exit" in Plan, Change;
            }
            worktree {
                WorktreeList = "worktree_list" in Agent | Plan | Ask, Read;
                WorktreeOpen = "worktree_open" in Agent, Change;
                WorktreeExit = "worktree_exit" in Agent, Change;
            }
            memory {
                MemorySearch = "coddy_memory_search" in Agent | Plan | Ask, Read;
                MemoryList = "coddy_memory_list" in Agent | Plan | Ask, Read;
                MemoryRead = "coddy_memory_read" in Agent | Plan | Ask, Read;
                MemorySave = "coddy_memory_save" in Agent | Plan, Change;
                MemoryMkdir = "coddy_memory_mkdir" in Agent | Plan, Change;
                MemoryDelete = "coddy_memory_delete" in Agent | Plan, Change;
            }
        }
    };
}

macro_rules! define_tool {
    ($($module:ident { $($tool:ident = $name:literal in $($mode:ident)|+, $pace:ident;)+ })+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Tool {
            $($($tool,)+)+
        }

        impl Tool {
            /// In the order in which a model is told of them.
            pub const ALL: &[Self] = &[$($(Self::$tool,)+)+];

            pub fn name(self) -> &'static str {
                match self {
                    $($(Self::$tool => $name,)+)+
                }
            }

            pub fn pace(self) -> Pace {
                match self {
                    $($(Self::$tool => Pace::$pace,)+)+
                }
            }

            pub fn is_offered_in(self, mode: Mode) -> bool {
                match self {
                    $($(Self::$tool => [$(Mode::$mode),+].contains(&mode),)+)+
                }
            }
        }
    };
}

tool_table!(define_tool);

impl Tool {
    /// The tools that follow other agents, and so exist only with subagents.
    pub fn is_about_agents(self) -> bool {
        matches!(self, Self::CheckAgents | Self::InspectAgent | Self::SendMessage | Self::StopAgent)
    }

    /// The tools of the memory run, which no other session has.
    pub fn is_about_memory(self) -> bool {
        self.name().starts_with("coddy_memory_")
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|tool| tool.name() == name)
    }
}
