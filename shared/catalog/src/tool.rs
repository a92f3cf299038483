//! The table of built-in tools: their names, the modes that offer them, their pace and listing.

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

/// How a model learns of a tool.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Listing {
    /// Every request holds its schema. For whatever an ordinary job needs.
    Outright,
    /// Requests hold only its name, and the first use may cost a round.
    OnDemand,
}

/// Hands the table to another macro. A row is a tool's type, name, modes, pace and, unless it is
/// outright, listing. Around it is the module of the engine's `tools/` that holds that type.
#[macro_export]
macro_rules! tool_table {
    ($reader:ident) => {
        $reader! {
            file {
                Read = "read" in Agent | Plan | Ask, Read;
                Glob = "glob" in Agent | Plan | Ask, Read;
                Grep = "grep" in Agent | Plan | Ask, Read;
                PrintTree = "print_tree" in Agent | Plan | Ask, Read, OnDemand;
                Write = "write" in Agent, Change;
                Edit = "edit" in Agent, Change;
            }
            relocate {
                Move = "mv" in Agent, Change;
                Remove = "rm" in Agent, Change;
            }
            command { RunCommand = "run_command" in Agent | Plan, Change; }
            spawn { SpawnAgent = "spawn_agent" in Agent | Plan, Apart; }
            workflow { RunWorkflow = "run_workflow" in Agent | Plan, Apart, OnDemand; }
            land { Land = "land" in Agent, Change; }
            tasks {
                BackgroundList = "background_list" in Agent | Plan, Read, OnDemand;
                BackgroundOutput = "background_output" in Agent | Plan, Read;
                BackgroundWait = "background_wait" in Agent | Plan, Apart;
                BackgroundStop = "background_stop" in Agent | Plan, Change;
            }
            agents {
                CheckAgents = "check_agents" in Agent | Plan, Read, OnDemand;
                InspectAgent = "inspect_agent" in Agent | Plan, Read, OnDemand;
                SendMessage = "send_message" in Agent | Plan, Change, OnDemand;
                StopAgent = "stop_agent" in Agent | Plan, Change, OnDemand;
            }
            web {
                WebFetch = "webfetch" in Agent | Plan | Ask, Read;
                WebSearch = "websearch" in Agent | Plan | Ask, Read;
            }
            context {
                LoadSkill = "load_skill" in Agent | Plan | Ask, Read;
                KeepResult = "keep_result" in Agent | Plan | Ask, Read, OnDemand;
            }
            docs {
                DocsSearch = "coddy_docs_search" in Agent | Plan | Ask, Read, OnDemand;
                DocsRead = "coddy_docs_read" in Agent | Plan | Ask, Read, OnDemand;
            }
            todo {
                TodoReplace = "coddy_todo_plan_replace" in Agent, Change;
                TodoAdd = "coddy_todo_item_add" in Agent, Change, OnDemand;
                TodoUpdate = "coddy_todo_item_update" in Agent, Change, OnDemand;
                TodoRead = "coddy_todo_plan_read" in Agent, Read, OnDemand;
            }
            question { Question = "question" in Agent | Plan | Ask, Change; }
            config {
                ConfigGet = "config_get" in Agent | Plan, Read, OnDemand;
                ConfigChanges = "config_changes" in Agent | Plan, Read, OnDemand;
                ConfigSet = "config_set" in Agent, Change, OnDemand;
                ConfigRevert = "config_revert" in Agent, Change, OnDemand;
                ConfigCommit = "config_commit" in Agent, Change, OnDemand;
                ConfigRollback = "config_rollback" in Agent, Change, OnDemand;
            }
            steering {
                SwitchModel = "switch_model" in Agent | Plan | Ask, Change, OnDemand;
                PlanExit = "plan_exit" in Plan, Change;
            }
            worktree {
                WorktreeList = "worktree_list" in Agent | Plan | Ask, Read, OnDemand;
                WorktreeOpen = "worktree_open" in Agent, Change, OnDemand;
                WorktreeExit = "worktree_exit" in Agent, Change, OnDemand;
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
    ($($module:ident {
        $($tool:ident = $name:literal in $($mode:ident)|+, $pace:ident $(, $listing:ident)?;)+
    })+) => {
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

            pub fn listing(self) -> Listing {
                match self {
                    $($(Self::$tool => [$(Listing::$listing,)? Listing::Outright][0],)+)+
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

    /// The tools that work once the skill `configure-coddy` has been read.
    pub fn is_about_config(self) -> bool {
        self.name().starts_with("config_")
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|tool| tool.name() == name)
    }
}
