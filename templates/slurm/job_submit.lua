-- Written by beo bootstrap: max_cores and min_mem_per_core, for which Slurm has no setting.
-- A limit of 0 is none.
local queues = {
{{QUEUES}}}
local default_queue = "{{DEFAULT}}"

-- nil for a field that the user left out.
local function given(value, unset)
    if value and value > 0 and value < unset then return value end
end

local function smaller(a, b)
    return math.min(a or math.huge, b or math.huge)
end

-- What the job asks for.
local function shape_of(job)
    local shape = {
        nodes = given(job.min_nodes, slurm.NO_VAL),
        tasks = given(job.num_tasks, slurm.NO_VAL),
        per_task = given(job.cpus_per_task, slurm.NO_VAL16) or 1,
        per_node = given(job.ntasks_per_node, slurm.NO_VAL16),
        exclusive = job.shared == 0,
    }
    shape.node_least = math.max(given(job.pn_min_cpus, slurm.NO_VAL16) or 1,
        (shape.per_node or 1) * shape.per_task)
    shape.cores = math.max(given(job.min_cpus, slurm.NO_VAL) or 1,
        (shape.tasks or 1) * shape.per_task, (shape.nodes or 1) * shape.node_least)
    return shape
end

local function limit_cores(job, shape, name, queue)
    local each = shape.exclusive and queue.node_cores or shape.node_least
    local cores = math.max(shape.cores, (shape.nodes or 1) * each,
        (shape.exclusive or shape.per_node) and math.ceil(shape.cores / each) * each or 0)
    if cores > queue.max_cores then
        slurm.log_user("the queue %s allows a job %d cores, and this one would take %d",
            name, queue.max_cores, cores)
        return false
    end
    -- Slurm gives as many nodes as it can of a range, and may spread an exclusive job.
    local most = given(job.max_nodes, slurm.NO_VAL)
    if most or shape.exclusive or each > shape.per_task then
        job.max_nodes = smaller(most, math.floor(queue.max_cores / each))
    end
    return true
end

-- With no request, the job gets the queue's DefMemPerCPU, which is never below the minimum.
local function raise_memory(job, shape, queue)
    local per_core, per_node = job.min_mem_per_cpu, job.min_mem_per_node
    if per_core and per_core > 0 and per_core < queue.min_mb then
        job.min_mem_per_cpu = queue.min_mb
    elseif per_node and per_node > 0 then
        local cores = shape.exclusive and queue.node_cores or math.min(queue.node_cores,
            smaller(shape.per_node and math.max(shape.per_node * shape.per_task, shape.node_least),
                shape.cores - ((shape.nodes or 1) - 1) * shape.node_least))
        if per_node >= cores * queue.min_mb then return end
        if cores * queue.min_mb <= queue.node_mb then
            job.min_mem_per_node = cores * queue.min_mb
        else
            job.min_mem_per_cpu = math.max(queue.min_mb, math.ceil(per_node / cores))
        end
    end
end

local function apply(job, names)
    local shape = shape_of(job)
    for name in string.gmatch(names, "[^,]+") do
        local queue = queues[name]
        if queue and queue.max_cores > 0 and not limit_cores(job, shape, name, queue) then
            return slurm.ESLURM_ACCOUNTING_POLICY or slurm.ERROR
        end
        if queue and queue.min_mb > 0 then raise_memory(job, shape, queue) end
    end
    return slurm.SUCCESS
end

function slurm_job_submit(job, _, _)
    return apply(job, job.partition or default_queue)
end

-- A change to a job shows only part of its shape here, so one that could outgrow a limit is refused.
function slurm_job_modify(job, old, _, uid)
    local resized = job.partition or job.req_nodes or job.shared == 0 or job.min_mem_per_cpu
        or job.min_mem_per_node or given(job.min_cpus, slurm.NO_VAL)
        or given(job.min_nodes, slurm.NO_VAL) or given(job.num_tasks, slurm.NO_VAL)
        or given(job.cpus_per_task, slurm.NO_VAL16) or given(job.ntasks_per_node, slurm.NO_VAL16)
        or given(job.pn_min_cpus, slurm.NO_VAL16)
    for name in string.gmatch(job.partition or old.partition or default_queue, "[^,]+") do
        local queue = queues[name]
        if resized and uid ~= 0 and queue and queue.max_cores + queue.min_mb > 0 then
            slurm.log_user("the queue %s limits the size of jobs; cancel this one and submit it anew",
                name)
            return slurm.ESLURM_ACCESS_DENIED or slurm.ERROR
        end
    end
    return slurm.SUCCESS
end
