# The API, declared once. The router, the checks of requests, the OpenAPI document and the web app's types all
# come from here.
#
# A type is `string`, `integer` or `number`, perhaps with a range of lengths or values such as `(1..40)`;
# `boolean`, `null` or `any`; the Name of a schema; any other word, which stands for itself; `T[]`, a list;
# `T{}`, values by name; or `A|B`. A description follows ` -- `. A field whose name ends with `?` is optional.
# `...` takes in another schema's fields.
#
# `access` is anyone, setup (the token of the first link), user, admin, or the least role in the project.
# `pool` names the threads that do the work; see Pool in http/message.hpp.

schemas:
  Failure: { subject: string, cause: string, remedy: string }
  Problem: { error: Failure }
  Scalar: string|number|boolean|null
  Role: viewer|editor|owner
  Kind: particles|map|mask|model|movies|micrographs|picks|images|other
  UserName: string(1..64) -- Letters, digits and . _ @ -, starting with a letter or digit.
  Password: string(8..1024)
  Path: string(1..4096)
  Tag: string(1..100)

  User: { name: string, admin: boolean, created: string }
  SignIn: { name: string(..64), password: string(..1024) }
  Setup:
    name: UserName
    password: Password
    folders?: Path[] -- The folders to allow.
  NewUser: { name: UserName, password: Password, "admin?": boolean }
  UserChange: { "password?": Password, "admin?": boolean }
  PasswordChange: { current: string(..1024), password: Password }
  Token:
    id: string
    name: string
    user: string
    created: string
    days: integer -- For which it holds; 0 for ever.
  NewToken:
    name: string(1..100)
    days?: integer(0..3650) -- A token that expires cannot make one that outlasts it.
  IssuedToken:
    ...: Token
    secret: string -- It is shown only this once.

  Folders:
    folders: Path[] -- Absolute, or starting with ~ for the home of the server's user.
  Entry: { name: string, folder: boolean, bytes: integer }
  Listing:
    path: string
    parent: string|null -- Null if it may not be browsed.
    entries: Entry[]
    total: integer -- How many match. At most 5,000 are listed.
  Upload:
    path: string -- From the project's folder, as a job's input takes it.
    bytes: integer

  Parameter:
    name: string
    type: flag|int|real|text|ints|path
    help: string
    unit: string
    default: string|null -- As it would be typed.
    automatic: string|null -- How the job chooses, if it has no default.
    minimum: number|null
    maximum: number|null
    choices: string[]
    required: boolean
  Input:
    name: string
    kind: Kind
    help: string
    optional: boolean
    repeatable: boolean
    takes_files: boolean -- Patterns such as movies/*.tif are expanded.
    whole_job: boolean -- It names a job, and none of its outputs.
  Output: { name: string, kind: Kind, file: string, help: string }
  JobType:
    name: string
    stage: string
    summary: string
    description: string
    can_use_gpu: boolean
    can_finish_early: boolean
    can_split: boolean -- It takes tasks and nodes.
    inputs: Input[]
    parameters: Parameter[]
    outputs: Output[]
  JobTypes:
    types: JobType[]
    common: Parameter[] -- Those that every type takes.
    lanes: string[]

  Project:
    id: string
    title: string
    description: string
    folder: string
    created: string
    role: Role -- Yours.
    members: Role{}
  NewProject:
    title: string(1..200)
    description?: string(..10000)
    folder?: Path -- A new one. An administrator may give any, or a project that is already there.
  ProjectChange: { "title?": string(1..200), "description?": string(..10000) }
  Membership: { role: Role }

  State: queued|running|done|failed|cancelled|interrupted|cleaned|damaged|empty|missing
  Progress: { step: string, done: integer, total: integer }
  Job:
    id: string
    type: string
    state: State
    title: string
    notes: string
    tags: string[]
    parents: string[]
    lane: string|null
    host: string|null
    user: string|null
    created: string|null
    finished: string|null
    seconds: number
    outcome: string
    failure: Failure|null
    waiting_for: string|null
    blocked: boolean -- It will not start unless someone acts.
    health: working|stalled|silent|null
    trouble: string|null
    progress: Progress|null
  Recipe: { type: string, parameters: "string{}", inputs: "string[]{}" }
  NextJob: { label: string, recipe: Recipe }
  Headline: { label: string, text: string, unit: string }
  Choice: { value: Scalar, text: string, unit: string, reason: string }
  JobFile: { name: string, bytes: integer }
  JobDetail:
    ...: Job
    recipe: Recipe|null
    command: string -- As it could be typed in the project's folder.
    folder: string
    device: string|null
    outputs: Output[] -- Until it is done, those that it is expected to write.
    files: JobFile[]
    results: Scalar{}
    headlines: Headline[]
    chosen: Choice{}
    warnings: string[]
    fallbacks: Failure[] -- Why it left a GPU.
    next: NextJob[] -- The jobs that usually follow.
    micrographs: string|null -- Its own, or its nearest ancestor's.
  Setting: string|number|boolean|integer[]|null
  Sources: Path|Path[] -- J7, J7.rejected, or a path, which may start at the project's folder.
  Notes: { "title?": string(..200), "notes?": string(..100000), "tags?": "Tag[]" }
  Placement: { "lane?": string(..200), "node?": string(..200), "priority?": integer(-100..100) }
  NewJob:
    ...: Notes Placement
    type: string(1..100)
    inputs?: Sources{}
    parameters?: Setting{}
  Retry:
    ...: Placement
    afresh?: boolean -- Forgets its checkpoint.
    parameters?: Setting{} -- Any of threads, memory, device, gpus, nodes, tasks and stall-timeout.
  Cancel:
    keep?: boolean -- Finishes early instead, with the latest iteration as the result.
    now?: boolean -- Does not wait for a checkpoint.
  Estimate:
    problem: Failure|null -- Why it would be refused.
    memory: integer|null -- Bytes. Null until the inputs are there.
    memory_each_thread: integer|null
    threads: integer|null -- The most that it can keep busy; null for any number.
    cache: integer|null -- Bytes.
  Source:
    source: string
    job: string
    type: string
    title: string
    kind: Kind
    outcome: string
    ready: boolean
  Removal:
    id: string
    type: string
    bytes: integer
    needed_by: string[]
    obstacle: Failure|null
    removable: boolean
  RemovalPlan: { removed: boolean, bytes: integer, jobs: "Removal[]" }

  Measured: number|null
  Axis:
    label: string
    scale: linear|count|degrees|resolution|resolution_squared
    minimum?: Measured
    maximum?: Measured
  ReferenceLine: { value: Measured, label: string }
  Series: { label: string, style: line|dashed|points|line_and_points, x: "Measured[]", y: "Measured[]" }
  Figure: { time: string, event: plot, title: string, caption: string, x: Axis }
  SeriesPlot:
    ...: Figure
    kind: series
    y: Axis
    series: Series[]
    horizontal_lines: ReferenceLine[]
    vertical_lines: ReferenceLine[]
  Histogram:
    ...: Figure
    kind: histogram
    count_label: string
    counts: number[]
    vertical_lines: ReferenceLine[]
  HeatMap:
    ...: Figure
    kind: heat_map
    y: Axis
    columns: integer
    rows: integer
    value_label: string
    values: Measured[] -- From the bottom row up.
  Plot: SeriesPlot|Histogram|HeatMap
  LogLine: { time: string, level: step|note|warning|error, text: string }
  Log:
    lines: LogLine[] -- The last 5,000.
    plots: Plot[] -- In order, and the last eight of each title.

  Cells: Scalar[]
  Table:
    block: string
    blocks: string[]
    rows: integer -- In the whole block.
    columns: Cells{} -- Ids are text, since they have 64 bits.
  Class:
    number: integer
    particles: integer
    score: Measured
    resolution: Measured
    remark: string
  Measure: { label: string, name: string, unit: string, values: "Measured[]" }
  Micrographs: { source: string, names: "string[]", ids: "string[]", measures: "Measure[]" }
  Picks: { x: "number[]", y: "number[]", score: "Measured[]", power: "Measured[]" }
  Micrograph:
    name: string
    width: integer
    height: integer
    pixel_size: number
    picks: Picks -- The job's own, in pixels.
  PickSample:
    source: string
    count: integer
    diameter: Measured
    score: Measured[] -- Of 50,000 picks at most, evenly spread.
    power: Measured[]

  SetAside: { name: string, reason: string }
  LivePoint:
    time: number -- Seconds since 1970.
    job: string
    resolution: number
    particles: integer
    movies: integer
  Live:
    phase: starting|watching|paused|finishing|finished|stopped
    watch: string
    problem: string|null -- What holds it up, such as a gain that has not come.
    activity: string|null -- The job that classifies or refines.
    revision: integer -- Changes when the list of movies does.
    movies: integer -- Those that are corrected and fitted.
    accepted: integer
    rejected: integer
    set_aside: SetAside[] -- The last 100 files that could not be used.
    backlog: integer -- Movies that have been found, and wait.
    unpicked: integer -- Accepted micrographs that wait to be picked, or picked again.
    particles: integer
    rate: number|null -- Movies an hour, lately.
    newest: integer|null -- The row of the latest movie.
    diameter: number|null
    picking: string -- The word blobs, or the job whose map or classes are the templates.
    classes: string|null -- The latest 2D classification.
    map: string|null -- The latest refinement.
    history: LivePoint[]
    paused: boolean
    finishing: boolean
    settings: Scalar{}
    parameters: Parameter[] -- The declarations of the settings.
  LiveChange:
    settings?: Setting{} -- Those to change. Null takes one back to its default.
    paused?: boolean
    finish?: boolean -- Takes what has arrived, and refines a last time.
  LiveMovies:
    revision: integer
    names: string[] -- Below the watched folder.
    times: number[] -- When each was done, in seconds since 1970.
    rejections: string[] -- Empty for one that is accepted.
    particles: Measured[] -- Null until it is picked.
    measures: Measure[]

  Stock: { what: string, size: number, used: number, bytes: boolean }
  Host: { name: string|null, problem: string|null, resources: "Stock[]" }
  Lane: { name: string, kind: string, hosts: "Host[]" }
  BarredGpu: { uuid: string, host: string, since: string, cause: string, remedy: string }
  QueueEntry:
    project: string|null -- Null, like what follows, if the project is not shared with you.
    id: string|null
    type: string|null
    user: string|null
    waiting_for: string|null
    trouble: string|null
    state: queued|running
    lane: string
    host: string|null
  Queue: { problem: string|null, jobs: "QueueEntry[]", lanes: "Lane[]", gpus_out_of_use: "BarredGpu[]" }
  Cache:
    lane: string
    folder: string
    quota: integer|null
    bytes: integer|null -- Null if it lies on other hosts.
    entries: integer|null

routes:
  - id: setUp
    route: POST /setup
    summary: Creates an administrator and signs in. The token of the first link serves as the bearer, once.
    access: setup
    pool: password
    body: Setup
    status: 201
    answer: User
  - id: signIn
    route: POST /session
    summary: Signs in, and sets a cookie that holds for 30 days.
    access: anyone
    pool: password
    body: SignIn
    answer: User
  - { id: getSession, route: GET /session, summary: Says who you are., access: user, answer: User }
  - { id: signOut, route: DELETE /session, summary: Ends this session or revokes this token., access: user }
  - id: changePassword
    route: PUT /session/password
    summary: Changes your password, and ends your other sessions.
    access: user
    pool: password
    body: PasswordChange
  - id: listTokens
    route: GET /tokens
    summary: Lists your API tokens or, for an administrator, all.
    access: user
    answer: Token[]
  - id: createToken
    route: POST /tokens
    summary: Makes an API token, which may do all that you may.
    access: user
    body: NewToken
    status: 201
    answer: IssuedToken
  - { id: revokeToken, route: "DELETE /tokens/{token}", summary: Revokes an API token., access: user }
  - { id: listUsers, route: GET /users, summary: Lists the users., access: user, answer: "User[]" }
  - id: createUser
    route: POST /users
    summary: Adds a user.
    access: admin
    pool: password
    body: NewUser
    status: 201
    answer: User
  - id: changeUser
    route: PATCH /users/{user}
    summary: Changes a user's rights or password. A new password ends their sessions and revokes their tokens.
    access: admin
    pool: password
    body: UserChange
    answer: User
  - { id: deleteUser, route: "DELETE /users/{user}", summary: Removes a user. Their projects stay., access: admin }

  - { id: getFolders, route: GET /folders, summary: Lists the allowed folders., access: user, answer: Folders }
  - id: setFolders
    route: PUT /folders
    summary: Sets the folders that users may browse and that their jobs may read.
    access: admin
    body: Folders
    answer: Folders
  - id: browse
    route: GET /browse
    summary: Lists a folder.
    access: user
    pool: slow
    query:
      path: Path
      filter?: string(..200) -- Only the names that hold this text.
    answer: Listing
  - id: getContent
    route: GET /content
    summary: Downloads a file from an allowed folder or one of your projects.
    access: user
    query: { path: Path }
    gives: [application/octet-stream]

  - { id: getOpenApi, route: GET /openapi.json, summary: Gives this document., access: user, answer: "any{}" }
  - id: listJobTypes
    route: GET /job-types
    summary: Gives the declaration of every job type.
    access: user
    answer: JobTypes
  - id: watchInstance
    route: GET /events
    summary: Streams the events hello, and then queue and projects whenever those change.
    access: user
    gives: [text/event-stream]

  - { id: listProjects, route: GET /projects, summary: Lists your projects., access: user, answer: "Project[]" }
  - id: createProject
    route: POST /projects
    summary: Makes a project, which you own.
    access: user
    body: NewProject
    status: 201
    answer: Project
  - id: createDemo
    route: POST /demo
    summary: Makes a project that simulates a few movies and takes them to a map.
    access: user
    status: 201
    answer: Project
  - { id: getProject, route: "GET /projects/{project}", summary: Describes a project., access: viewer, answer: Project }
  - id: changeProject
    route: PATCH /projects/{project}
    summary: Changes a project's title or description.
    access: editor
    body: ProjectChange
    answer: Project
  - id: unlistProject
    route: DELETE /projects/{project}
    summary: Takes a project off the list. Its files stay.
    access: owner
  - id: share
    route: PUT /projects/{project}/members/{user}
    summary: Shares a project.
    access: owner
    body: Membership
    answer: Project
  - id: unshare
    route: DELETE /projects/{project}/members/{user}
    summary: Stops sharing a project with a user.
    access: owner
    answer: Project
  - id: watchProject
    route: GET /projects/{project}/events
    summary: Streams the events hello, and then jobs, with the jobs that have changed and the ids of those removed.
    access: viewer
    gives: [text/event-stream]
  - id: upload
    route: PUT /projects/{project}/uploads/{name}
    summary: Stores a file of up to 2 GB in the project, for a job to read.
    access: editor
    pool: transfer
    takes: application/octet-stream
    status: 201
    answer: Upload
  - id: listSources
    route: GET /projects/{project}/sources
    summary: Lists the outputs that a new job could take, the latest first.
    access: viewer
    answer: Source[]
  - id: estimate
    route: POST /projects/{project}/estimate
    summary: Checks a job without queueing it, and says what it would need.
    access: editor
    pool: slow
    body: NewJob
    answer: Estimate

  - id: listJobs
    route: GET /projects/{project}/jobs
    summary: Lists a project's jobs.
    access: viewer
    answer: Job[]
  - id: createJob
    route: POST /projects/{project}/jobs
    summary: Queues a job. Its inputs need not have finished.
    access: editor
    pool: slow
    body: NewJob
    status: 201
    answer: Job
  - id: getJob
    route: GET /projects/{project}/jobs/{job}
    summary: Describes a job.
    access: viewer
    answer: JobDetail
  - id: changeJob
    route: PATCH /projects/{project}/jobs/{job}
    summary: Sets a job's title, notes or tags.
    access: editor
    body: Notes
    answer: Job
  - id: deleteJob
    route: DELETE /projects/{project}/jobs/{job}
    summary: Removes a job altogether, unless another needs it.
    access: editor
    pool: slow
    query: &removal
      downstream?: boolean -- Takes along every job that needs it.
      dry_run?: boolean -- Only says what would go, and what stands in the way.
    answer: RemovalPlan
  - id: cleanJob
    route: POST /projects/{project}/jobs/{job}/clean
    summary: Removes a job's outputs, unless another needs them. Its record, report and log stay.
    access: editor
    pool: slow
    query: *removal
    answer: RemovalPlan
  - id: cancelJob
    route: POST /projects/{project}/jobs/{job}/cancel
    summary: Asks a job to stop.
    access: editor
    body: Cancel
    answer: Job
  - id: retryJob
    route: POST /projects/{project}/jobs/{job}/retry
    summary: Queues a job again that failed, was stopped or was cleaned, or moves one that waits.
    access: editor
    pool: slow
    body: Retry
    answer: Job

  - id: getLog
    route: GET /projects/{project}/jobs/{job}/log
    summary: Gives a job's messages and plots.
    access: viewer
    answer: Log
  - id: getFile
    route: GET /projects/{project}/jobs/{job}/files/{path}
    summary: Downloads a file of a job. A slash in the path is written %2F.
    access: viewer
    gives: [application/octet-stream]
  - id: getPicture
    route: GET /projects/{project}/jobs/{job}/picture
    summary: Gives a job's key picture, or 204 if it has none.
    access: viewer
    pool: slow
    query: &version
      v?: string(..100) -- With any text here, the browser may keep the answer for a day.
    gives: [image/png, image/svg+xml]
  - id: getTable
    route: GET /projects/{project}/jobs/{job}/tables/{output}
    summary: Gives a STAR output as JSON (up to 5 million values), as CSV or as NumPy records. Of a folder NAME, it gives NAME/NAME.star.
    access: viewer
    pool: slow
    query:
      format?: json|csv|npy
      block?: string(..200) -- By default the longest that is not optics.
      columns?: string(..10000) -- Labels, with commas between.
      offset?: integer(0..)
      limit?: integer(0..)
    answer: Table
    gives: [text/csv, application/octet-stream]
  - id: getMap
    route: GET /projects/{project}/jobs/{job}/maps/{output}
    summary: Gives a map, mask or stack as an MRC file. A map that is wider than `size` is resampled.
    access: viewer
    pool: slow
    query: { "size?": integer(16..1024) }
    gives: [application/octet-stream]
  - id: listClasses
    route: GET /projects/{project}/jobs/{job}/classes
    summary: Lists the classes of a 2D classification.
    access: viewer
    pool: slow
    answer: Class[]
  - id: getClassPicture
    route: GET /projects/{project}/jobs/{job}/classes/{number}/picture
    summary: Gives a class average.
    access: viewer
    pool: slow
    query: *version
    gives: [image/png]
  - id: listMicrographs
    route: GET /projects/{project}/jobs/{job}/micrographs
    summary: Lists a job's micrographs, or its nearest ancestor's, with the measures of their quality.
    access: viewer
    pool: slow
    answer: Micrographs
  - id: getMicrograph
    route: GET /projects/{project}/jobs/{job}/micrographs/{row}
    summary: Describes one of those, counting from 0, with the job's picks on it.
    access: viewer
    pool: slow
    answer: Micrograph
  - id: getMicrographPicture
    route: GET /projects/{project}/jobs/{job}/micrographs/{row}/picture
    summary: Gives it binned by a whole factor, with its first row at the bottom.
    access: viewer
    pool: slow
    query: &view
      size?: integer(32..4096) -- The most pixels on a side; 1,024 by default.
      blur?: number(0..200) -- The standard deviation in Å.
      v?: string(..100)
    gives: [image/png]
  - id: samplePicks
    route: GET /projects/{project}/jobs/{job}/picks
    summary: Gives the scores and powers of a job's picks.
    access: viewer
    pool: slow
    answer: PickSample

  - id: listLive
    route: GET /projects/{project}/live
    summary: Lists the live sessions by their jobs. One whose folder is the project's own is called top.
    access: viewer
    answer: string[]
  - id: getLive
    route: GET /projects/{project}/live/{session}
    summary: Says how a live session stands.
    access: viewer
    answer: Live
  - id: steerLive
    route: PATCH /projects/{project}/live/{session}
    summary: Changes a session's thresholds or picking, for earlier movies too, or pauses, resumes or finishes it.
    access: editor
    body: LiveChange
    answer: Live
  - id: listLiveMovies
    route: GET /projects/{project}/live/{session}/movies
    summary: Lists a session's movies, with the measures of their quality.
    access: viewer
    pool: slow
    answer: LiveMovies
  - id: getLiveMovie
    route: GET /projects/{project}/live/{session}/movies/{row}
    summary: Describes the micrograph of one of those, counting from 0, with its picks.
    access: viewer
    pool: slow
    answer: Micrograph
  - id: getLiveMoviePicture
    route: GET /projects/{project}/live/{session}/movies/{row}/picture
    summary: Gives it binned by a whole factor, with its first row at the bottom.
    access: viewer
    pool: slow
    query: *view
    gives: [image/png]

  - { id: getQueue, route: GET /queue, summary: Shows the queue and the lanes., access: user, answer: Queue }
  - id: enableGpu
    route: POST /gpus/{uuid}/enable
    summary: Puts a GPU back into use that was taken out for failing.
    access: admin
  - { id: listCaches, route: GET /caches, summary: Shows each lane's SSD cache., access: admin, answer: "Cache[]" }
  - id: emptyCache
    route: DELETE /caches/{lane}
    summary: Removes what no job is using from a cache on this host.
    access: admin
    pool: slow
  - id: getDoctor
    route: GET /doctor
    summary: Examines the server's host, as `frazil doctor --json` does.
    access: admin
    pool: slow
    answer: any{}
