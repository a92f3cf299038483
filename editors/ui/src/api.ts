// Generated from coddy's OpenAPI document by `npm run types`. Do not edit.

export type paths = Record<string, never>;
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        AgentRun: components["schemas"]["Usage"] & {
            /** @description The tool that it called last, while it runs. */
            activity?: string | null;
            answered_in?: components["schemas"]["TaskId"] | null;
            /** @description That tool waits for a person's answer. */
            asking?: boolean;
            branch?: string | null;
            /** @description The paths of the evidence, up to a hundred. */
            changed_files?: string[];
            evidence?: components["schemas"]["Evidence"] | null;
            landing?: components["schemas"]["Landing"] | null;
            model?: string;
            name: string;
            /** @description What was changed so that it could go on, such as its model. */
            notes?: string[];
            /** @description Set for a workflow's agent. It is empty outside any phase. */
            phase?: string | null;
            /** @description The provider ended the run, and its task did not. */
            provider_failed?: boolean;
            reasoning?: string | null;
            /** @description The other agent or machine that does the work. */
            runner?: string | null;
            /** @description The child's session. */
            session_id: components["schemas"]["SessionId"];
            /** @description coddy started it for itself, and no model is told of it. */
            system?: boolean;
            /**
             * Format: int32
             * @description The replies that this run wrote.
             */
            turns?: number;
            /** @description Its edits were taken back. Derived on reading and never written. */
            undone?: boolean;
            /**
             * Format: int32
             * @description Messages that came too late for this run. A resumed one reads them.
             */
            unread_messages?: number | null;
            /** @description When it waited for a slot or for an answer: the first hundred times. */
            waits?: components["schemas"]["Wait"][];
            workflow?: components["schemas"]["WorkflowProgress"] | null;
            worktree?: string | null;
            /** @description Of an isolated child. Only paths that are inside them all can land. */
            write_scopes?: string[][];
        };
        Approval: {
            /** @constant */
            object: "coddy.subagent";
        } & {
            item: components["schemas"]["Subagent"];
            /** @description The file that holds the receipt. */
            receipt: string;
        };
        Attachment: {
            text: string;
            uri: string;
        };
        BackgroundTask: {
            /** @constant */
            object: "coddy.background_task";
        } & {
            output: string;
            sessionId: components["schemas"]["SessionId"];
            task: components["schemas"]["BackgroundTaskRow"];
        };
        BackgroundTaskList: {
            /** @constant */
            object: "coddy.background_task_list";
        } & {
            data: components["schemas"]["BackgroundTaskRow"][];
            /** @description Agents that are not listed, if the session is a workflow's. */
            omitted: number;
            running: number;
            sessionId: components["schemas"]["SessionId"];
        };
        BackgroundTaskRow: components["schemas"]["TaskRecord"] & {
            /** Format: int64 */
            elapsed_seconds: number;
            overdue: boolean;
            pending_permission?: components["schemas"]["PendingPermission"] | null;
            running: boolean;
        };
        ChangedFile: {
            /** @description Added and removed. `None` for a binary or a very large file. */
            lines?: [
                number,
                number
            ] | null;
            path: string;
        };
        ChangedSession: {
            /** @constant */
            object: "coddy.session";
        } & {
            id: components["schemas"]["SessionId"];
            mode: components["schemas"]["Mode"];
            permissionMode: components["schemas"]["PermissionMode"];
            selectedModelId?: string | null;
            selectedReasoning?: string | null;
            title: string;
        };
        CheckRun: {
            command: string;
            /** @description Such as `exit code 1`. */
            ending: string;
            /** @description Its last lines. */
            output: string;
            passed: boolean;
        };
        Chunk: {
            delta: components["schemas"]["Delta"];
            /** Format: int32 */
            index: number;
        };
        ConfigChange: {
            key: string;
            /** @description An object merges with what is there, and null removes the key. */
            value: unknown;
        };
        /** @description A configuration that loads. One that does not is an error. */
        ConfigCheck: components["schemas"]["ConfigFile"] & {
            warnings: string[];
        };
        ConfigFile: {
            exists: boolean;
            path: string;
        };
        ConfigUpdate: components["schemas"]["ConfigCheck"] & {
            key: string;
            /** @description In force from now on. Null for what was removed and has no default. */
            value: unknown;
        };
        /** @description A misspelt `digest` must not approve a file unseen, so unknown keys are refused. */
        Decision: {
            cwd?: string | null;
            /** @description The digest that the catalog showed. */
            digest?: string | null;
        };
        Delta: {
            content: string;
        } | {
            reasoning_content: string;
        };
        Discarded: {
            tasks: components["schemas"]["TaskPath"][];
        };
        Evidence: {
            /**
             * @description Each with how it ended.
             * @default {
             *       "latest": [],
             *       "earlier": 0
             *     }
             */
            commands: components["schemas"]["Sample_Vec_String"];
            /** @default 0 */
            failed_commands: number;
            /**
             * @default {
             *       "latest": [],
             *       "earlier": 0
             *     }
             */
            files: components["schemas"]["Sample_ChangedFile"];
            /**
             * @description The files are what git shows, and not only what the file tools changed.
             * @default false
             */
            is_from_git: boolean;
            /** @default false */
            last_command_failed: boolean;
            /**
             * @description For its parent alone.
             * @default []
             */
            next_steps: string[];
            /**
             * @description Facts about the run's surroundings: its worktree and its sandbox.
             * @default {
             *       "latest": [],
             *       "earlier": 0
             *     }
             */
            notes: components["schemas"]["Sample_String"];
            /**
             * @default {
             *       "latest": [],
             *       "earlier": 0
             *     }
             */
            refused: components["schemas"]["Sample_String"];
            /** @default null */
            verification: components["schemas"]["Verification"] | null;
        };
        Function: {
            arguments: string;
            name: string;
        };
        FunctionCall: {
            function: components["schemas"]["Function"];
            id: string;
            type: string;
        };
        Health: {
            status: string;
        };
        /** @description A server-sent event of `/coddy/events`. */
        HostEvent: {
            data: {
                object: string;
            };
            /** @enum {string} */
            event: "ready";
        } | {
            data: components["schemas"]["TurnChange"];
            /** @enum {string} */
            event: "turn_started";
        } | {
            data: components["schemas"]["TurnChange"];
            /** @enum {string} */
            event: "turn_ended";
        } | {
            data: components["schemas"]["PromptChange"];
            /** @enum {string} */
            event: "permission";
        } | {
            data: components["schemas"]["PromptChange"];
            /** @enum {string} */
            event: "subagent_permission";
        };
        JobCancelled: {
            cancelled: boolean;
        };
        JobConsent: {
            /** @description The digest that the list showed. */
            digest?: string | null;
        };
        JobDeleted: {
            deleted: boolean;
            job_id: string;
        };
        /** @description The keys of the frontmatter, and the prompt as `body`. */
        JobFields: components["schemas"]["JobSpec"] & {
            body?: string | null;
            job_id?: string | null;
        };
        JobList: {
            /** @constant */
            object: "coddy.job_list";
        } & {
            jobs: components["schemas"]["JobRow"][];
            /** @description Each file that gives no job, with the cause. */
            warnings: string[];
        };
        JobRevoked: {
            revoked: boolean;
        };
        JobRow: components["schemas"]["JobSpec"] & {
            body: string;
            digest: string;
            job_id: string;
            /** @description Why the latest slot started no run. */
            last_error?: string | null;
            last_run?: components["schemas"]["TaskRecord"] | null;
            /** Format: date-time */
            next_run_utc?: string | null;
            /** @description Why no run would start now: its folder, model or subagent is not there. */
            obstacle?: string | null;
            path: string;
            running: boolean;
            scope: components["schemas"]["Scope"];
            session_id?: components["schemas"]["SessionId"] | null;
            trust: components["schemas"]["JobTrust"];
        };
        JobRuns: {
            /** @constant */
            object: "coddy.job_runs";
        } & {
            runs: components["schemas"]["TaskRecord"][];
        };
        /** @description The frontmatter. A misspelt `mode` or `paused` must not go unnoticed, so unknown keys are refused. */
        JobSpec: {
            /** @default null */
            agent: string | null;
            /** @default null */
            cwd: string | null;
            /** @default null */
            description: string | null;
            /** @default agent */
            mode: components["schemas"]["Mode"];
            /** @default null */
            model: string | null;
            /** @default false */
            paused: boolean;
            /** @default ask */
            permission_mode: components["schemas"]["PermissionMode"];
            /** @default  */
            schedule: string;
        };
        /** @enum {string} */
        JobTrust: "trusted" | "needs_approval" | "denied";
        LandRequest: {
            /**
             * @description Also land the children that changed guarded paths, such as agent configuration.
             * @default false
             */
            allowGuarded: boolean;
            /**
             * @description A command that has to pass on the merged files.
             * @default null
             */
            check: string | null;
            /**
             * @description None is every isolated child that has succeeded, with work that has not landed.
             * @default []
             */
            tasks: components["schemas"]["TaskPath"][];
        };
        LandedChild: {
            files: components["schemas"]["ChangedFile"][];
            /** @description Why its copy and its branch stay. */
            kept?: string | null;
            label: string;
            task: components["schemas"]["TaskPath"];
        };
        Landing: {
            /** @description Leads the prompt of the child's next run. */
            note?: string | null;
            state: components["schemas"]["LandingState"];
            /** @description In one line: why it did not land, or what keeps the copy of a child that did. */
            why?: string | null;
        };
        LandingReport: {
            check?: components["schemas"]["CheckRun"] | null;
            landed: components["schemas"]["LandedChild"][];
            left_out: components["schemas"]["LeftOutChild"][];
        };
        /** @enum {string} */
        LandingState: "landed" | "not_landed" | "undone" | "discarded";
        LeftOutChild: {
            /** @description It is told of the problem when it is resumed, and can mend it. */
            can_mend: boolean;
            check?: components["schemas"]["CheckRun"] | null;
            label: string;
            task: components["schemas"]["TaskPath"];
            why: string;
        };
        MessageRow: {
            content: string;
            /** @enum {string} */
            role: "user";
        } | {
            content: string;
            reasoning?: string;
            /** @enum {string} */
            role: "assistant";
            tool_calls?: components["schemas"]["FunctionCall"][];
        } | {
            content: string;
            /** @enum {string} */
            role: "tool";
            tool_call_id: string;
        };
        Messages: {
            /** @constant */
            object: "coddy.messages";
        } & {
            messages: components["schemas"]["MessageRow"][];
            messagesRev: number;
            model?: string | null;
            readOnly?: boolean;
            selectedModelId?: string | null;
            sessionId: components["schemas"]["SessionId"];
            subagent?: components["schemas"]["Parentage"] | null;
        };
        /**
         * @description What a session is for. It decides which tools exist, not which of them ask.
         * @enum {string}
         */
        Mode: "agent" | "plan" | "ask";
        ModelChoice: {
            model?: string | null;
            reasoning?: string | null;
        };
        ModelList: {
            data: components["schemas"]["ModelRow"][];
            default_agent_model?: string | null;
            object: string;
        };
        ModelRow: {
            id: string;
            object: string;
            owned_by: string;
        };
        Parentage: {
            name: string;
            parentSessionId: components["schemas"]["SessionId"];
            taskId?: components["schemas"]["TaskId"] | null;
        };
        /** @description The keys of ACP's permission request, and these. */
        PendingPermission: {
            [key: string]: unknown;
        } & {
            agent_name: string;
            /** Format: date-time */
            asked_at: string;
            parent_session_id: components["schemas"]["SessionId"];
            task_id: components["schemas"]["TaskId"];
        };
        PermissionAnswer: {
            /** @description One of the prompt's options. */
            optionId?: string | null;
            /** @description In place of an option: `allow` or `cancelled`. */
            outcome?: string | null;
            /** @description With the option `reject`: words for the model. */
            reason?: string | null;
            toolCallId: string;
        };
        /**
         * @description Which calls run unasked, ordered from the strictest: `a.min(b)` is the stricter one.
         * @enum {string}
         */
        PermissionMode: "ask" | "accept_edits" | "sandbox" | "bypass";
        /** @description The agents of one phase. Those that ended before the run was resumed count too. */
        PhaseProgress: {
            /** Format: int32 */
            failed: number;
            /** Format: int32 */
            running: number;
            /** Format: int32 */
            succeeded: number;
            title: string;
            /** @description Of the agents that have ended. */
            usage: components["schemas"]["Usage"];
            /** Format: int32 */
            waiting: number;
        };
        /**
         * @description How files that arrive with a checkout are treated.
         * @enum {string}
         */
        ProjectTrust: "ask" | "allow" | "deny";
        PromptChange: components["schemas"]["PromptOwner"] & components["schemas"]["PromptPhase"] & {
            toolCallId: string;
        };
        PromptOwner: {
            /** @enum {string} */
            object: "coddy.permission";
            sessionId: components["schemas"]["SessionId"];
        } | {
            childSessionId: components["schemas"]["SessionId"];
            /** @enum {string} */
            object: "coddy.subagent_permission";
            parentSessionId: components["schemas"]["SessionId"];
            taskId?: components["schemas"]["TaskId"] | null;
        };
        PromptPhase: {
            agentName?: string | null;
            /** Format: date-time */
            askedAt: string;
            /** @enum {string} */
            phase: "asked";
            /** @description ACP's permission request. */
            request: unknown;
        } | {
            /** @enum {string} */
            phase: "settled";
        };
        ResponseRequest: {
            attachments?: components["schemas"]["Attachment"][] | null;
            /** @example What does this project do? */
            input: string;
            metadata?: components["schemas"]["ModelChoice"] | null;
            /**
             * @description The mode of a turn, or a configured model for one call without tools or session.
             * @example agent
             */
            model: string;
            stream?: boolean | null;
        };
        Revocation: {
            /** @constant */
            object: "coddy.subagent";
        } & {
            item?: components["schemas"]["Subagent"] | null;
            /** @description Whether there was a receipt. */
            revoked: boolean;
        };
        /** @description The latest few of something, and how many there were before those. */
        Sample_ChangedFile: {
            earlier: number;
            latest: {
                /** @description Added and removed. `None` for a binary or a very large file. */
                lines?: [
                    number,
                    number
                ] | null;
                path: string;
            }[];
        };
        /** @description The latest few of something, and how many there were before those. */
        Sample_String: {
            earlier: number;
            latest: string[];
        };
        /** @description The latest few of something, and how many there were before those. */
        Sample_Vec_String: {
            earlier: number;
            latest: string[][];
        };
        /** @enum {string} */
        Scope: "builtin" | "user" | "project";
        SessionCancelled: {
            /** @constant */
            object: "coddy.session_cancelled";
        } & {
            id: components["schemas"]["SessionId"];
        };
        SessionChange: {
            mode?: string | null;
            permissionMode?: string | null;
            selectedModelId?: string | null;
            selectedReasoning?: string | null;
            title?: string | null;
        };
        SessionDeleted: {
            /** @constant */
            object: "coddy.session_deleted";
        } & {
            id: components["schemas"]["SessionId"];
            /** @description Its worktrees that stay, and why. */
            warnings?: string[];
        };
        SessionId: string;
        SessionList: {
            /** @constant */
            object: "coddy.session_list";
        } & {
            hasMore: boolean;
            /** @description The offset of the next page. */
            nextCursor?: string | null;
            sessions: components["schemas"]["SessionRow"][];
            /** @description Why sessions that were looked at could not be read. */
            warnings: string[];
        };
        SessionRow: {
            cwd: string;
            id: components["schemas"]["SessionId"];
            subagent?: components["schemas"]["Parentage"] | null;
            title: string;
            /** Format: date-time */
            updatedAt?: string | null;
        };
        SkippedFile: {
            cause: string;
            path: string;
        };
        Subagent: {
            background?: boolean;
            builtin: boolean;
            /** @description It needs approval, and another text of it has one. */
            changed_since_approval?: boolean;
            /** Format: double */
            cost_budget?: number | null;
            description: string;
            digest: string;
            disallowed_tools?: string[];
            hidden: boolean;
            isolation?: string | null;
            /** Format: int32 */
            max_turns?: number | null;
            mode?: components["schemas"]["Mode"] | null;
            model?: string | null;
            name: string;
            needs_approval: boolean;
            path?: string | null;
            permission_mode?: components["schemas"]["PermissionMode"] | null;
            reasoning?: string | null;
            role_bytes: number;
            runner?: string | null;
            scope: components["schemas"]["Scope"];
            spawns?: string[];
            /** Format: int64 */
            timeout_seconds?: number | null;
            /** Format: int64 */
            token_budget?: number | null;
            tools?: string[] | null;
            trust: components["schemas"]["Trust"];
            trusted: boolean;
            warnings: string[];
            write_scope?: string[] | null;
        };
        SubagentList: {
            /** @constant */
            object: "coddy.subagent_list";
        } & {
            /** @description The command that approves a definition, with `<name>` to fill in. */
            approval_command: string;
            /** @description In the order of their names. */
            items: components["schemas"]["Subagent"][];
            /** @description In a linked git worktree, the folder for which approvals are kept. */
            main_checkout?: string | null;
            policy: components["schemas"]["ProjectTrust"];
            /** @description Why the receipt file approves nothing. */
            receipt_error?: string | null;
            skipped: components["schemas"]["SkippedFile"][];
            workspace: string;
        };
        /** @description `bg_<n>`, counted for each session. */
        TaskId: string;
        /** @enum {string} */
        TaskKind: "command" | "agent";
        /** @description `bg_3`, or `bg_3/bg_7` for an agent of the workflow `bg_3`. */
        TaskPath: string;
        TaskRecord: {
            agent?: components["schemas"]["AgentRun"] | null;
            /** @description No call waits for it. */
            background?: boolean;
            command?: string | null;
            cwd?: string | null;
            error?: string | null;
            /** Format: int32 */
            exit_code?: number | null;
            /** Format: int64 */
            expected_seconds?: number | null;
            /** Format: date-time */
            finished_at?: string | null;
            id: components["schemas"]["TaskId"];
            kind?: components["schemas"]["TaskKind"];
            label: string;
            /** Format: date-time */
            last_output_at?: string | null;
            notify_on_finish?: boolean;
            /** Format: int64 */
            output_bytes?: number;
            output_truncated?: boolean;
            /** Format: int32 */
            pid?: number | null;
            /** @description The session that started it. */
            session_id: components["schemas"]["SessionId"];
            /** Format: date-time */
            started_at: string;
            status: components["schemas"]["TaskStatus"];
            /** Format: int64 */
            timeout_seconds?: number;
            tool_call_id?: string | null;
        };
        /** @enum {string} */
        TaskStatus: "queued" | "running" | "succeeded" | "failed" | "timed_out" | "stopped" | "needs_input" | "orphaned";
        /** @enum {string} */
        Trust: "trusted" | "needs_approval";
        TurnChange: {
            /** Format: date-time */
            at: string;
            object: string;
            /** @description `started` or `ended`. */
            phase: string;
            sessionId: components["schemas"]["SessionId"];
        };
        TurnError: {
            /** @description `turn_failed` or `no_active_stream`. */
            code: string;
            message: string;
        };
        /**
         * @description A server-sent event of a turn. A `message` is sent without its name, and the calls, requests,
         *     usage, plans and user's messages are ACP's payloads. After `coddy_meta` comes `data: [DONE]`.
         */
        TurnEvent: {
            data: {
                choices: components["schemas"]["Chunk"][];
                /** Format: int64 */
                created: number;
                id: string;
                model: string;
                object: string;
            };
            /** @enum {string} */
            event: "message";
        } | {
            data: unknown;
            /** @enum {string} */
            event: "user_message";
        } | {
            data: unknown;
            /** @enum {string} */
            event: "tool_call";
        } | {
            data: unknown;
            /** @enum {string} */
            event: "tool_call_update";
        } | {
            data: unknown;
            /** @enum {string} */
            event: "usage_update";
        } | {
            data: unknown;
            /** @enum {string} */
            event: "plan";
        } | {
            data: unknown;
            /** @enum {string} */
            event: "permission";
        } | {
            data: {
                error: components["schemas"]["TurnError"];
            };
            /** @enum {string} */
            event: "error";
        } | {
            data: {
                metadata: components["schemas"]["TurnMetadata"];
            };
            /** @enum {string} */
            event: "coddy_meta";
        };
        TurnMetadata: {
            model: string;
            /** @description One of ACP's, or `error`. */
            stop_reason: string;
        };
        TurnOutput: {
            text: string;
            /** @enum {string} */
            type: "text";
        };
        /** @description A turn that was not streamed. */
        TurnReply: {
            id: string;
            metadata: components["schemas"]["TurnMetadata"];
            model: string;
            object: string;
            output: components["schemas"]["TurnOutput"][];
            /** @description `completed`, `incomplete` or `cancelled`. */
            status: string;
        };
        Usage: {
            /**
             * Format: int64
             * @default 0
             */
            cache_read_tokens: number;
            /**
             * Format: int64
             * @default 0
             */
            cache_write_tokens: number;
            /**
             * Format: double
             * @description In US dollars, where a price is known.
             * @default null
             */
            cost: number | null;
            /**
             * Format: int64
             * @description All tokens of the request, cached ones included.
             * @default 0
             */
            input_tokens: number;
            /**
             * Format: int64
             * @default 0
             */
            output_tokens: number;
        };
        /** @description What came of a run's `verify`. */
        Verification: {
            /** @description How each ended. */
            attempts: string[];
            command: string;
            /** @description Whether the last one passed, with no call of the child after it. */
            has_passed: boolean;
            /** @description The end of what the last one printed, if it failed. */
            output: string;
        };
        Wait: {
            /** Format: date-time */
            from: string;
            /** Format: date-time */
            to?: string | null;
        };
        WorkflowProgress: {
            /** @description The latest lines that the script logged. */
            log?: string[];
            /**
             * Format: int64
             * @description How many lines it has logged in all.
             */
            logged?: number;
            name: string;
            /** @description Tasks of its session that a short list should have: running ones, and the first that failed. */
            notable?: components["schemas"]["TaskId"][];
            /**
             * @description Those that the script declares, and then the others as it reaches them. Agents outside
             *     any phase are counted under an empty title.
             */
            phases?: components["schemas"]["PhaseProgress"][];
        };
        WorkspaceContext: {
            branch?: string | null;
            is_git_repo: boolean;
            is_worktree: boolean;
            name: string;
            path: string;
            repo_root?: string | null;
        };
        Extensions: {
            "_coddy/tasks/list": {
                params: components["schemas"]["OfTasks"];
                result: components["schemas"]["SessionTasks"];
            };
            "_coddy/tasks/output": {
                params: components["schemas"]["OfTask"];
                result: components["schemas"]["TaskOutput"];
            };
            "_coddy/tasks/stop": {
                params: components["schemas"]["OfTask"];
                result: components["schemas"]["StoppedTask"];
            };
            "_coddy/tasks/diff": {
                params: components["schemas"]["OfTask"];
                result: components["schemas"]["TaskDiff"];
            };
            "_coddy/tasks/land": {
                params: components["schemas"]["ToLand"];
                result: components["schemas"]["LandingReport"];
            };
            "_coddy/tasks/discard": {
                params: components["schemas"]["ToDiscard"];
                result: components["schemas"]["Discarded"];
            };
            "_coddy/tasks/undo": {
                params: components["schemas"]["ToUndo"];
                result: components["schemas"]["Undone"];
            };
            "_coddy/session/run": {
                params: components["schemas"]["ToRun"];
                result: components["schemas"]["Ran"];
            };
            "_coddy/session/shell": {
                params: components["schemas"]["ToRunCommand"];
                result: components["schemas"]["RanCommand"];
            };
            "_coddy/session/state": {
                params: components["schemas"]["OfSession"];
                result: components["schemas"]["SessionState"];
            };
            "_coddy/session/read": {
                params: components["schemas"]["OfSession"];
                result: components["schemas"]["SessionState"];
            };
            "_coddy/session/move": {
                params: components["schemas"]["ToMove"];
                result: components["schemas"]["SessionState"];
            };
            "_coddy/sessions/busy": {
                params: components["schemas"]["NoParams"];
                result: components["schemas"]["BusyChats"];
            };
            "_coddy/transcript": {
                params: components["schemas"]["OfSession"];
                result: components["schemas"]["TranscriptPage"];
            };
            "_coddy/files/find": {
                params: components["schemas"]["ToFind"];
                result: components["schemas"]["FoundFiles"];
            };
            "_coddy/agents/list": {
                params: components["schemas"]["OfWorkspace"];
                result: components["schemas"]["SubagentList"];
            };
            "_coddy/agents/show": {
                params: components["schemas"]["OfDefinition"];
                result: components["schemas"]["SubagentDetail"];
            };
            "_coddy/agents/trust": {
                params: components["schemas"]["Consent"];
                result: components["schemas"]["Approval"];
            };
            "_coddy/agents/untrust": {
                params: components["schemas"]["OfDefinition"];
                result: components["schemas"]["Revocation"];
            };
            "_coddy/workflows/run": {
                params: components["schemas"]["ToRunWorkflow"];
                result: components["schemas"]["WorkflowEnd"];
            };
            "_coddy/workflows/runs": {
                params: components["schemas"]["OfRuns"];
                result: components["schemas"]["WorkflowRuns"];
            };
            "_coddy/jobs/list": {
                params: components["schemas"]["OfWorkspace"];
                result: components["schemas"]["JobList"];
            };
            "_coddy/jobs/run": {
                params: components["schemas"]["OfJob"];
                result: components["schemas"]["TaskRecord"];
            };
            "_coddy/settings/get": {
                params: components["schemas"]["OfSetting"];
                result: components["schemas"]["SettingValue"];
            };
            "_coddy/settings/set": {
                params: components["schemas"]["NewSetting"];
                result: components["schemas"]["ConfigUpdate"];
            };
        };
        /** @description What coddy adds to an ACP message, under `_meta.coddy`. A key that does not apply is left out. */
        Extras: {
            /** @description On a permission request's text that only names the file of the diff after it. */
            caption?: boolean | null;
            /** @description On the agent's capabilities: the coddys that it can work for have the same value. */
            delegation?: string | null;
            /** @description On the capabilities of a client that can take all agents of a workflow as child sessions. */
            every_child?: boolean | null;
            /** @description On the last update of a command: how it ended. */
            exit?: string | null;
            /** @description On a chunk whose words are coddy's and not the model's. */
            notice?: boolean | null;
            /** @description On a permission request's text that only repeats `subagent`. */
            origin?: boolean | null;
            /**
             * @description On a permission request: why it asks, beyond the kind of call. On a rejecting answer: the
             *     user's words for the model.
             */
            reason?: string | null;
            /** @description On a call that asked, and was not allowed. */
            refused?: boolean | null;
            /** @description On a notice: the tasks whose end the model is told. */
            reports?: components["schemas"]["TaskId"][] | null;
            subagent?: components["schemas"]["Asker"] | null;
            /** @description On a permission request: the command, path or pattern that the call acts on. */
            subject?: string | null;
            task?: components["schemas"]["TaskRecord"] | null;
            /** @description On a call and each of its updates. */
            tool?: string | null;
            /** @description On the capabilities of a client that leaves when its turn ends. */
            unattended?: boolean | null;
            usage?: components["schemas"]["Usage"] | null;
        };
        Asker: {
            /** @description What its task is about, which tells it from siblings of the same name. */
            description?: string | null;
            name: string;
            session: components["schemas"]["SessionId"];
            task?: components["schemas"]["TaskId"] | null;
        };
        OfTasks: {
            /** @description Every agent of a workflow, and not only the running, first failed and latest ones. */
            all?: boolean;
            sessionId: string;
        };
        /** @description Each task is followed by the tasks of its child. */
        SessionTasks: {
            /** @description Agents of workflows that are not listed. */
            omitted?: number;
            tasks: components["schemas"]["TaskRecord"][];
        };
        OfTask: {
            sessionId: string;
            tail?: number | null;
            taskId: components["schemas"]["TaskId"];
        };
        TaskOutput: {
            output: string;
            /** @description A child's last words, once it has ended. They are Markdown, or JSON for a typed result. */
            report?: string | null;
            task: components["schemas"]["TaskRecord"];
        };
        StoppedTask: {
            task: components["schemas"]["TaskRecord"];
        };
        TaskDiff: {
            /** @description Empty when it changed nothing. */
            patch: string;
        };
        ToLand: components["schemas"]["LandRequest"] & {
            sessionId: string;
        };
        ToDiscard: {
            sessionId: string;
            /** @description An empty list is every isolated child that has ended. */
            tasks: components["schemas"]["TaskPath"][];
        };
        ToUndo: {
            sessionId: string;
            taskId?: components["schemas"]["TaskPath"] | null;
        };
        /** @description The paths are relative to the child's folder. */
        Undone: {
            /**
             * @description The undo found nothing to do, since an earlier one had taken the task back.
             * @default false
             */
            already_undone: boolean;
            /**
             * @description Written or removed.
             * @default []
             */
            files: string[];
            /**
             * @description Left alone, since each may be the last copy of a file that a command moved.
             * @default []
             */
            kept: string[];
            /**
             * @description The isolated children, or the workflows, whose landing this was.
             * @default []
             */
            landings: components["schemas"]["TaskId"][];
        };
        /** @description `session/prompt`, with an order. */
        ToRun: {
            order?: components["schemas"]["Order"];
            prompt: unknown[];
            sessionId: string;
        };
        /** @description The limits hold for the prompt's turn together with every run that descends from it. */
        Order: {
            /**
             * @description The definition that answers this session's prompts. Only a new session can be given one.
             * @default null
             */
            agent: string | null;
            /**
             * Format: double
             * @default null
             */
            maxBudgetUsd: number | null;
            /**
             * Format: int64
             * @description Input and output.
             * @default null
             */
            maxTokens: number | null;
            /**
             * Format: int32
             * @description Model requests.
             * @default null
             */
            maxTurns: number | null;
            /**
             * @description For that agent, in place of its definition's.
             * @default null
             */
            model: string | null;
            /** @description The JSON Schema that the answer has to fit. */
            outputSchema?: unknown;
        };
        /** @description A turn that failed has an `error` in place of a `stopReason`, and its summary all the same. */
        Ran: {
            error?: string | null;
            stopReason?: string | null;
            summary: components["schemas"]["Summary"];
        };
        Summary: {
            /**
             * @description The last message.
             * @default
             */
            answer: string;
            /** @default null */
            breach: components["schemas"]["Breach"] | null;
            /**
             * @description The first of them.
             * @default []
             */
            refused: components["schemas"]["RefusedCall"][];
            /** @default 0 */
            refusedCount: number;
            /**
             * Format: int32
             * @description Model requests, at any depth.
             * @default 0
             */
            turns: number;
            /**
             * @description It has no cost if any reply had none.
             * @default {
             *       "input_tokens": 0,
             *       "output_tokens": 0
             *     }
             */
            usage: components["schemas"]["Usage"];
            /** @description The answer as data, if it fits the order's schema. */
            value?: unknown;
        };
        Breach: {
            message: string;
            of: components["schemas"]["Term"];
        };
        RefusedCall: {
            reason: string;
            session_id: components["schemas"]["SessionId"];
            /** @description The command, path or task. */
            subject: string;
            /** @description Empty for a call that no model wrote, and for very long arguments. */
            tool_input: Record<string, never>;
            tool_name: string;
            tool_use_id: string;
        };
        /**
         * @description A part of an order that a run can fail to keep.
         * @enum {string}
         */
        Term: "turns" | "tokens" | "budget" | "schema";
        ToRunCommand: {
            command: string;
            sessionId: string;
        };
        /** @description How the command itself ended is on its card. */
        RanCommand: {
            stopReason: string;
        };
        OfSession: {
            /** Format: int64 */
            cursor?: number;
            sessionId: string;
        };
        SessionState: {
            /** @description Of an open chat: its pickers as they are now. */
            configOptions?: unknown[] | null;
            cwd: string;
            /** @description Nothing is at `cwd` any more. */
            folderIsGone: boolean;
            inTurn: boolean;
            jobId?: string | null;
            /** @description Of an open chat: why a prompt would find no model, or no key for it. */
            needsModel?: string | null;
            parentSessionId?: components["schemas"]["SessionId"] | null;
            silence?: components["schemas"]["ModelSilence"] | null;
            title?: string | null;
        };
        /** @description The request of a session or of a descendant that has gone longest without a sign of its model. */
        ModelSilence: {
            model: string;
            /**
             * Format: int64
             * @description Until the next try, if there is to be one.
             */
            retryInSeconds?: number | null;
            /** @description The label of the run that waits, if that is a child's. */
            run?: string | null;
            /** Format: int64 */
            seconds: number;
            /**
             * Format: int64
             * @description Until the request is given up, if it has a limit.
             */
            secondsLeft?: number | null;
        };
        ToMove: {
            cwd: string;
            sessionId: string;
        };
        NoParams: Record<string, never>;
        BusyChats: {
            sessions: components["schemas"]["BusyChat"][];
        };
        BusyChat: {
            /** @description A permission request waits there. */
            asks: boolean;
            cwd: string;
            sessionId: components["schemas"]["SessionId"];
        };
        TranscriptPage: {
            /** Format: int64 */
            cursor: number;
            events: unknown[];
            parentSessionId?: components["schemas"]["SessionId"] | null;
        };
        ToFind: {
            cwd: string;
            query: string;
        };
        FoundFiles: {
            /** @description Relative to the folder, and the best first. */
            paths: string[];
        };
        OfWorkspace: {
            cwd: string;
        };
        OfDefinition: {
            cwd: string;
            name: string;
        };
        /** @description All that a person needs to decide on an approval, from one read of the file. */
        SubagentDetail: {
            /** @description The built-in tools that it gets from a parent that has them all. */
            effective_tools: string[];
            item: components["schemas"]["Subagent"];
            last_approval?: components["schemas"]["LastApproval"] | null;
            /** @description Why the receipt file approves nothing. */
            receipt_error?: string | null;
            role: string;
            /** @description The definitions of the same name that it replaces. */
            shadows: components["schemas"]["Subagent"][];
            /** @description The text of the file. */
            source: string;
        };
        LastApproval: {
            approved_at?: string | null;
            /** @description The hunks from that text to the present one. It is empty if no line differs. */
            diff?: string | null;
            digest: string;
            /** @description The text that was approved, if a copy was kept. */
            source?: string | null;
        };
        /** @description A client must say what it showed. */
        Consent: {
            cwd: string;
            digest: string;
            name: string;
        };
        ToRunWorkflow: components["schemas"]["WorkflowOrder"] & {
            sessionId: string;
        };
        /** @description What a person asks for: a saved workflow or a file, a run to go on with, or both. */
        WorkflowOrder: {
            /**
             * @description JSON. Any other text is passed as a string.
             * @default null
             */
            args: string | null;
            /**
             * Format: int64
             * @description In output tokens.
             * @default null
             */
            budget: number | null;
            /** @default null */
            file: components["schemas"]["ScriptFile"] | null;
            /** @default null */
            name: string | null;
            /**
             * @description The id of a run of this chat, or of its task.
             * @default null
             */
            resume: string | null;
        };
        /** @description A script as the client has read it. The agent never opens the path. */
        ScriptFile: {
            path: string;
            source: string;
        };
        WorkflowEnd: {
            /** @description Those of its agents that worked in a copy. */
            isolated: components["schemas"]["TaskRecord"][];
            /** @description What the script returned, if the task succeeded. */
            result: unknown;
            task: components["schemas"]["TaskRecord"];
        };
        OfRuns: {
            cwd: string;
            /** @description Only this run, in whichever workspace. */
            id?: string | null;
        };
        WorkflowRuns: {
            /** @description The latest first. */
            items: components["schemas"]["WorkflowRun"][];
        };
        WorkflowRun: {
            /** @description The folder of its chat. */
            cwd: string;
            /** @description The file that `coddy run` read it from. */
            file?: string | null;
            /** @description It stays the same when the run is resumed. */
            id: string;
            name: string;
            /** @description Of its latest start. The task's session is the chat. */
            task: components["schemas"]["TaskRecord"];
        };
        OfJob: {
            cwd: string;
            jobId: string;
            scope?: components["schemas"]["Scope"] | null;
        };
        OfSetting: {
            key?: string | null;
        };
        SettingValue: {
            value: unknown;
            /** @description The same with its variables, such as `${HOME}`, as the file has them. */
            written: unknown;
        };
        NewSetting: {
            key: string;
            value: unknown;
        };
    };
    responses: {
        /** @description A refusal */
        Refusal: {
            headers: {
                [name: string]: unknown;
            };
            content: {
                "application/json": {
                    error: {
                        message: string;
                    };
                };
            };
        };
    };
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type AgentRun = components['schemas']['AgentRun'];
export type Approval = components['schemas']['Approval'];
export type Attachment = components['schemas']['Attachment'];
export type BackgroundTask = components['schemas']['BackgroundTask'];
export type BackgroundTaskList = components['schemas']['BackgroundTaskList'];
export type BackgroundTaskRow = components['schemas']['BackgroundTaskRow'];
export type ChangedFile = components['schemas']['ChangedFile'];
export type ChangedSession = components['schemas']['ChangedSession'];
export type CheckRun = components['schemas']['CheckRun'];
export type Chunk = components['schemas']['Chunk'];
export type ConfigChange = components['schemas']['ConfigChange'];
export type ConfigCheck = components['schemas']['ConfigCheck'];
export type ConfigFile = components['schemas']['ConfigFile'];
export type ConfigUpdate = components['schemas']['ConfigUpdate'];
export type Decision = components['schemas']['Decision'];
export type Delta = components['schemas']['Delta'];
export type Discarded = components['schemas']['Discarded'];
export type Evidence = components['schemas']['Evidence'];
export type Function = components['schemas']['Function'];
export type FunctionCall = components['schemas']['FunctionCall'];
export type Health = components['schemas']['Health'];
export type HostEvent = components['schemas']['HostEvent'];
export type JobCancelled = components['schemas']['JobCancelled'];
export type JobConsent = components['schemas']['JobConsent'];
export type JobDeleted = components['schemas']['JobDeleted'];
export type JobFields = components['schemas']['JobFields'];
export type JobList = components['schemas']['JobList'];
export type JobRevoked = components['schemas']['JobRevoked'];
export type JobRow = components['schemas']['JobRow'];
export type JobRuns = components['schemas']['JobRuns'];
export type JobSpec = components['schemas']['JobSpec'];
export type JobTrust = components['schemas']['JobTrust'];
export type LandRequest = components['schemas']['LandRequest'];
export type LandedChild = components['schemas']['LandedChild'];
export type Landing = components['schemas']['Landing'];
export type LandingReport = components['schemas']['LandingReport'];
export type LandingState = components['schemas']['LandingState'];
export type LeftOutChild = components['schemas']['LeftOutChild'];
export type MessageRow = components['schemas']['MessageRow'];
export type Messages = components['schemas']['Messages'];
export type Mode = components['schemas']['Mode'];
export type ModelChoice = components['schemas']['ModelChoice'];
export type ModelList = components['schemas']['ModelList'];
export type ModelRow = components['schemas']['ModelRow'];
export type Parentage = components['schemas']['Parentage'];
export type PendingPermission = components['schemas']['PendingPermission'];
export type PermissionAnswer = components['schemas']['PermissionAnswer'];
export type PermissionMode = components['schemas']['PermissionMode'];
export type PhaseProgress = components['schemas']['PhaseProgress'];
export type ProjectTrust = components['schemas']['ProjectTrust'];
export type PromptChange = components['schemas']['PromptChange'];
export type PromptOwner = components['schemas']['PromptOwner'];
export type PromptPhase = components['schemas']['PromptPhase'];
export type ResponseRequest = components['schemas']['ResponseRequest'];
export type Revocation = components['schemas']['Revocation'];
export type SampleChangedFile = components['schemas']['Sample_ChangedFile'];
export type SampleString = components['schemas']['Sample_String'];
export type SampleVecString = components['schemas']['Sample_Vec_String'];
export type Scope = components['schemas']['Scope'];
export type SessionCancelled = components['schemas']['SessionCancelled'];
export type SessionChange = components['schemas']['SessionChange'];
export type SessionDeleted = components['schemas']['SessionDeleted'];
export type SessionId = components['schemas']['SessionId'];
export type SessionList = components['schemas']['SessionList'];
export type SessionRow = components['schemas']['SessionRow'];
export type SkippedFile = components['schemas']['SkippedFile'];
export type Subagent = components['schemas']['Subagent'];
export type SubagentList = components['schemas']['SubagentList'];
export type TaskId = components['schemas']['TaskId'];
export type TaskKind = components['schemas']['TaskKind'];
export type TaskPath = components['schemas']['TaskPath'];
export type TaskRecord = components['schemas']['TaskRecord'];
export type TaskStatus = components['schemas']['TaskStatus'];
export type Trust = components['schemas']['Trust'];
export type TurnChange = components['schemas']['TurnChange'];
export type TurnError = components['schemas']['TurnError'];
export type TurnEvent = components['schemas']['TurnEvent'];
export type TurnMetadata = components['schemas']['TurnMetadata'];
export type TurnOutput = components['schemas']['TurnOutput'];
export type TurnReply = components['schemas']['TurnReply'];
export type Usage = components['schemas']['Usage'];
export type Verification = components['schemas']['Verification'];
export type Wait = components['schemas']['Wait'];
export type WorkflowProgress = components['schemas']['WorkflowProgress'];
export type WorkspaceContext = components['schemas']['WorkspaceContext'];
export type Extensions = components['schemas']['Extensions'];
export type Extras = components['schemas']['Extras'];
export type Asker = components['schemas']['Asker'];
export type OfTasks = components['schemas']['OfTasks'];
export type SessionTasks = components['schemas']['SessionTasks'];
export type OfTask = components['schemas']['OfTask'];
export type TaskOutput = components['schemas']['TaskOutput'];
export type StoppedTask = components['schemas']['StoppedTask'];
export type TaskDiff = components['schemas']['TaskDiff'];
export type ToLand = components['schemas']['ToLand'];
export type ToDiscard = components['schemas']['ToDiscard'];
export type ToUndo = components['schemas']['ToUndo'];
export type Undone = components['schemas']['Undone'];
export type ToRun = components['schemas']['ToRun'];
export type Order = components['schemas']['Order'];
export type Ran = components['schemas']['Ran'];
export type Summary = components['schemas']['Summary'];
export type Breach = components['schemas']['Breach'];
export type RefusedCall = components['schemas']['RefusedCall'];
export type Term = components['schemas']['Term'];
export type ToRunCommand = components['schemas']['ToRunCommand'];
export type RanCommand = components['schemas']['RanCommand'];
export type OfSession = components['schemas']['OfSession'];
export type SessionState = components['schemas']['SessionState'];
export type ModelSilence = components['schemas']['ModelSilence'];
export type ToMove = components['schemas']['ToMove'];
export type NoParams = components['schemas']['NoParams'];
export type BusyChats = components['schemas']['BusyChats'];
export type BusyChat = components['schemas']['BusyChat'];
export type TranscriptPage = components['schemas']['TranscriptPage'];
export type ToFind = components['schemas']['ToFind'];
export type FoundFiles = components['schemas']['FoundFiles'];
export type OfWorkspace = components['schemas']['OfWorkspace'];
export type OfDefinition = components['schemas']['OfDefinition'];
export type SubagentDetail = components['schemas']['SubagentDetail'];
export type LastApproval = components['schemas']['LastApproval'];
export type Consent = components['schemas']['Consent'];
export type ToRunWorkflow = components['schemas']['ToRunWorkflow'];
export type WorkflowOrder = components['schemas']['WorkflowOrder'];
export type ScriptFile = components['schemas']['ScriptFile'];
export type WorkflowEnd = components['schemas']['WorkflowEnd'];
export type OfRuns = components['schemas']['OfRuns'];
export type WorkflowRuns = components['schemas']['WorkflowRuns'];
export type WorkflowRun = components['schemas']['WorkflowRun'];
export type OfJob = components['schemas']['OfJob'];
export type OfSetting = components['schemas']['OfSetting'];
export type SettingValue = components['schemas']['SettingValue'];
export type NewSetting = components['schemas']['NewSetting'];
export type ResponseRefusal = components['responses']['Refusal'];
export type $defs = Record<string, never>;
export type operations = Record<string, never>;
