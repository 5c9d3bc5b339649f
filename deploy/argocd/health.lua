-- The health of any Fairlead resource, and of the kinds that Blueprints and HookProviders define.
local status = obj.status or {}
local conditions = {}
for _, condition in ipairs(status.conditions or {}) do
  conditions[condition.type] = condition
end
local ready, stalled = conditions.Ready, conditions.Stalled

if ready == nil or status.observedGeneration ~= obj.metadata.generation then
  return {status = "Progressing", message = "The operator has not seen this version yet."}
end
local health = "Progressing"
if ready.reason == "Paused" then
  health = "Suspended"
elseif stalled ~= nil and stalled.status == "True" then
  health = "Degraded"
elseif ready.status == "True" and obj.metadata.deletionTimestamp == nil then
  health = "Healthy"
end
return {status = health, message = ready.message}
